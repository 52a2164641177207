package testkit

import (
	"cmp"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/sim/simnet"
	"github.com/eddy/eddy/internal/transport"
)

// Partition cuts the link between two hosts until [Sim.Heal]. Streams and dials stall, and datagrams are lost.
func (s *Sim) Partition(a, b string) {
	s.t.Helper()
	s.disturb("partition", a, b, s.net.Partition(a, b, true))
}

// Heal mends the link between two hosts. What their streams were holding arrives.
func (s *Sim) Heal(a, b string) {
	s.t.Helper()
	s.disturb("heal", a, b, s.net.Partition(a, b, false))
}

// Reset breaks every connection between two hosts. Both ends get an error, and what was on its way is lost.
func (s *Sim) Reset(a, b string) {
	s.t.Helper()
	s.disturb("reset", a, b, s.net.Reset(a, b))
}

// SetLatency makes d the time that traffic between two hosts takes, each way, in place of [Network.Latency].
func (s *Sim) SetLatency(a, b string, d time.Duration) {
	s.t.Helper()
	s.check(delay("the latency", d))
	s.check(s.net.SetLatency(a, b, d))
}

// SetNetwork replaces [Config.Network] from now on: to start the faults once all is set up, or to stop them and
// demand progress.
func (s *Sim) SetNetwork(n Network) {
	s.t.Helper()
	s.check(n.check())
	s.net.SetConditions(simnet.Conditions(n))
}

func (s *Sim) disturb(what, a, b string, err error) {
	s.t.Helper()
	s.check(err)
	wire{s}.Note(simnet.Event{What: what, From: a, To: b})
}

// wire is the simulation as its network sees it.
type wire struct{ s *Sim }

func (w wire) Elapsed() time.Duration           { return w.s.elapsed() }
func (w wire) After(d time.Duration, fn func()) { w.s.wake(once(fn), d) }

func (w wire) Choose(n int) int {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.s.chooser.tape.Uniform(n)
}

func (w wire) Chance(p float64) bool {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.s.chooser.tape.Chance(p)
}

func (w wire) Portion(n int) int {
	if w.s.cfg.WholeIO {
		return n
	}
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.s.chooser.portion(n)
}

func (w wire) Note(e simnet.Event) {
	what := ""
	if w.s.journal.detailed {
		what = e.String()
	}
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	w.s.record("network", what, origin{})
}

// tracedNetwork makes the line that listened the origin of each accepted connection, which no user's code makes.
type tracedNetwork struct {
	*simnet.Host
	sim *Sim
}

func (n tracedNetwork) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	a, err := n.Host.Listen(network, address, o)
	if err != nil {
		return nil, err
	}
	return tracedAcceptor{a, n.sim, n.sim.originOf(seam.Channel).site}, nil
}

type tracedAcceptor struct {
	transport.Acceptor
	sim  *Sim
	site string
}

func (a tracedAcceptor) Accept() (transport.Stream, error) {
	a.sim.mu.Lock()
	a.sim.journal.cause = cmp.Or(a.site, a.sim.journal.cause)
	a.sim.mu.Unlock()
	return a.Acceptor.Accept()
}
