package testkit

import (
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/sim/simnet"
)

// Partition cuts the link between two hosts until [Sim.Heal]. Streams and dials stall, and datagrams are lost.
func (s *Sim) Partition(a, b string) {
	s.t.Helper()
	s.disturb("partition", a, b, s.net.Alter(a, b, true, func(w *simnet.Way) { w.Cut = true }))
}

// PartitionOneWay is [Sim.Partition] for what one host sends to the other. What the other sends still arrives.
func (s *Sim) PartitionOneWay(from, to string) {
	s.t.Helper()
	s.disturb("one-way partition", from, to, s.net.Alter(from, to, false, func(w *simnet.Way) { w.Cut = true }))
}

// Heal mends the link between two hosts. What their streams were holding arrives.
func (s *Sim) Heal(a, b string) {
	s.t.Helper()
	s.disturb("heal", a, b, s.net.Alter(a, b, true, func(w *simnet.Way) { w.Cut = false }))
}

// HoldTraffic keeps back all that passes between two hosts until [Sim.ReleaseTraffic]. Unlike a partition it loses no
// datagram, up to 65,536 each way.
func (s *Sim) HoldTraffic(a, b string) {
	s.t.Helper()
	s.disturb("hold", a, b, s.net.Alter(a, b, true, func(w *simnet.Way) { w.Held = true }))
}

// ReleaseTraffic delivers what [Sim.HoldTraffic] has kept back, in order.
func (s *Sim) ReleaseTraffic(a, b string) {
	s.t.Helper()
	s.disturb("release", a, b, s.net.Alter(a, b, true, func(w *simnet.Way) { w.Held = false }))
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
	s.noteFault("latency", "%s > %s: a latency of %v", a, b, d)
}

// SetBandwidth limits the traffic between two hosts to so many bytes a second, each way, in place of [Network.Bandwidth].
// A value of zero goes back to that.
func (s *Sim) SetBandwidth(a, b string, bytesPerSecond int) {
	s.t.Helper()
	s.check(setting.NotNegative("the bandwidth", bytesPerSecond))
	s.check(s.net.Alter(a, b, true, func(w *simnet.Way) { w.Bandwidth = bytesPerSecond }))
	s.noteFault("bandwidth", "%s > %s: a bandwidth of %d B/s", a, b, bytesPerSecond)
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
	e := simnet.Event{What: what, From: a, To: b}
	wire{s}.Note(e)
	if what == "heal" || what == "release" {
		what = ""
	}
	s.noteFault(what, "%v", e)
}
