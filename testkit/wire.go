package testkit

import (
	"cmp"
	"errors"
	"net"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/sim/simnet"
	"github.com/eddy/eddy/internal/transport"
)

// wire is the simulation as its network sees it.
type wire struct{ s *Sim }

func (w wire) Elapsed() time.Duration           { return w.s.elapsed() }
func (w wire) After(d time.Duration, fn func()) { w.s.wake(once(nil, fn), d) }

func (w wire) Sent() { w.s.sent.Store(true) }

func (w wire) Choose(n int) int {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.s.chooser.tape.On(laneNetwork).Uniform(n)
}

func (w wire) Chance(p float64) bool {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.s.chooser.tape.On(laneNetwork).Chance(p)
}

func (w wire) Portion(n int) int {
	if w.s.cfg.WholeIO {
		return n
	}
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.s.chooser.portion(n)
}

func (w wire) Note(e simnet.Event) (step int) {
	if e.Fault {
		w.s.noteFault(e.What, "%v", e)
	}
	what := ""
	if w.s.journal.detailed {
		what = e.String()
	}
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	j := &w.s.journal
	if w.s.recordLocked("network", what, origin{step: e.Cause.Step}); w.s.current == nil { // or it is part of a host's step
		j.current, j.cause = j.steps, e.Cause.Site
	}
	return j.steps
}

func (w wire) Cause() simnet.Cause {
	o := w.s.originOf("traffic")
	return simnet.Cause{Step: o.step, Site: o.site}
}

func (w wire) Reading(step int) {
	if w.s.journal.detailed {
		w.s.mu.Lock()
		defer w.s.mu.Unlock()
		w.s.journal.arrival = step
	}
}

// tracedNetwork makes the line that listened the origin of each accepted connection, which no user's code makes. It
// also keeps a loop that has crashed from making sockets in its host's next life.
type tracedNetwork struct {
	*simnet.Host
	sim  *Sim
	life *life
}

var errCrashed = errors.New("the loop's host has crashed")

// Resolve comes before each Connect.
func (n tracedNetwork) Resolve(network, address string) ([]net.Addr, error) {
	if n.sim.hasCrashed(n.life) {
		return nil, errCrashed
	}
	return n.Host.Resolve(network, address)
}

func (n tracedNetwork) ListenPackets(network, address string, o transport.ListenOptions) (transport.Packets, error) {
	if n.sim.hasCrashed(n.life) {
		return nil, errCrashed
	}
	return n.Host.ListenPackets(network, address, o)
}

func (n tracedNetwork) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	if n.sim.hasCrashed(n.life) {
		return nil, errCrashed
	}
	a, err := n.Host.Listen(network, address, o)
	if err != nil {
		return nil, err
	}
	n.life.listens.Store(true)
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
