package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/sim/simnet"
)

// Faults is what [Sim.RunFaults] disturbs, and for how long.
type Faults struct {
	// Hosts are the machines that suffer. Others, such as clients, can reach all of them that are up.
	Hosts []string

	// Boot starts a host's program, on a loop that it gets from [Sim.Loop]. It is called at the start for each host that
	// is not up, and again after each crash. It must not step the simulation. What is to survive a crash, as a disk
	// does, has to live outside it.
	Boot func(host string)

	// For is how long the faults go on. Single ones last from no time at all to a third of that, so make it some tens of
	// the program's longest timeout. It defaults to 10 s.
	For time.Duration

	// Kinds are the faults that a run may have. If it is zero, that is all of them.
	Kinds FaultKinds

	// KeepMajority leaves out any fault that would leave fewer than a majority of the hosts undisturbed.
	KeepMajority bool
}

// FaultKinds is a set of kinds of fault.
type FaultKinds uint

// The kinds of fault.
const (
	Crashes    FaultKinds = 1 << iota // as by [Sim.Crash], and then Boot
	Pauses                            // as by [Sim.Pause]
	Partitions                        // of one link, one direction, or one host from all the others
	Holds                             // as by [Sim.Hold]
	Resets                            // as by [Sim.Reset]
	SlowLinks                         // with more latency and little bandwidth
	Skews                             // as by [Sim.SetSkew]

	allKinds = 1<<iota - 1
)

// RunFaults advances the clock by f.For while it disturbs the hosts. Then it heals everything and boots the hosts that are
// down, so that the test can demand progress. Start the workload first.
//
// Each run has its own selection of kinds, and its own rate. Faults come in bursts. Some strike at a set time, and some
// just as a host breaks a silence toward another, since that is when a protocol is in the middle of something, such as an
// election. A failure is shrunk to the faults that it needs.
func (s *Sim) RunFaults(f Faults) {
	s.t.Helper()
	f.For, f.Kinds = cmp.Or(f.For, 10*time.Second), cmp.Or(f.Kinds, allKinds)
	f.Hosts = slices.Clone(f.Hosts)
	s.check(f.check(s))
	st := &storm{Faults: f, sim: s}
	s.mu.Lock()
	s.chooser.tape.Split()
	plan := drawFaults(s.chooser.tape, f)
	s.mu.Unlock()
	st.bootMissing()

	s.net.OnSend(st.noteSend)
	for _, one := range plan {
		s.after(nil, one.start, func() { st.arm(one) })
	}
	s.Advance(f.For)
	s.net.OnSend(nil)
	st.over, st.active = true, nil
	s.noteFault("", "the faults are over")
	st.apply()
}

func (f Faults) check(s *Sim) error {
	switch {
	case len(f.Hosts) == 0:
		return errors.New("Faults.Hosts is empty")
	case f.Boot == nil:
		return errors.New("Faults.Boot is nil")
	case f.Kinds > allKinds:
		return fmt.Errorf("Faults.Kinds %#x has a kind that there is not", uint(f.Kinds))
	}
	for i, name := range f.Hosts {
		if _, err := s.net.Host(name); err != nil {
			return fmt.Errorf("Faults.Hosts: %w", err)
		}
		if slices.ContainsFunc(f.Hosts[:i], func(other string) bool { return s.canonical(other) == s.canonical(name) }) {
			return fmt.Errorf("Faults.Hosts has %q twice", name)
		}
	}
	return setting.NotNegative("Faults.For", f.For)
}

func (s *Sim) canonical(host string) string {
	name, _ := s.net.Name(host)
	return name
}

// A storm is one call of RunFaults. Only the driver and the code of its steps use it.
type storm struct {
	Faults
	sim *Sim

	armed, active []*fault
	over          bool
}

func (st *storm) arm(f *fault) {
	if f.sends == 0 {
		st.strike(f)
	} else {
		st.armed = append(st.armed, f)
	}
}

// noteSend has the armed faults strike whose moment this is. The network is locked, so that takes a step.
func (st *storm) noteSend(from, to string, silence time.Duration) {
	if len(st.armed) == 0 || from == to {
		return
	}
	index := func(name string) int {
		return slices.IndexFunc(st.Hosts, func(host string) bool { return strings.EqualFold(strings.TrimSpace(host), name) })
	}
	sender, receiver := index(from), index(to)
	if sender < 0 || receiver < 0 {
		return
	}
	st.armed = slices.DeleteFunc(st.armed, func(f *fault) bool {
		if silence >= f.silence {
			f.sends--
		}
		if f.sends > 0 {
			return false
		}
		if f.host, f.other = sender, receiver; f.atReceiver {
			f.host, f.other = receiver, sender
		}
		st.sim.after(nil, 0, func() { st.strike(f) })
		return true
	})
}

func (st *storm) strike(f *fault) {
	if st.over || !st.allows(f) {
		return
	}
	s, host, other := st.sim, st.Hosts[f.host], st.Hosts[f.other]
	switch f.effect {
	case powerCut, kill:
		s.crash(s.lifeOf(host), f.effect == kill)
	case reset:
		s.check(s.net.Reset(host, other))
		s.noteFault("reset", "the connections between %s and %s are reset", host, other)
		return
	default:
		s.noteFault(effects[f.effect].name, "%s, for %v", f.describe(host, other), f.length)
	}
	st.active = append(st.active, f)
	st.apply()
	s.after(nil, f.length, func() {
		if !st.over {
			st.active = slices.DeleteFunc(st.active, func(active *fault) bool { return active == f })
			st.apply()
		}
	})
}

func (st *storm) allows(f *fault) bool {
	disturbed := map[int]bool{f.host: true}
	for _, active := range st.active {
		disturbed[active.host] = true
	}
	return !st.KeepMajority || 2*len(disturbed) < len(st.Hosts)
}

// has returns the latest active fault on a host that matches, or nil.
func (st *storm) has(host int, match func(*fault) bool) *fault {
	for _, f := range slices.Backward(st.active) {
		if f.host == host && match(f) {
			return f
		}
	}
	return nil
}

func (st *storm) bootMissing() {
	s := st.sim
	for i, host := range st.Hosts {
		down := st.has(i, func(f *fault) bool { return f.effect == powerCut || f.effect == kill }) != nil
		if l := s.lifeOf(host); !down && (l == nil || s.hasCrashed(l)) {
			s.boot(host)
			st.Boot(host)
		}
	}
}

// apply makes the hosts and the links between them what the active faults say. So those may overlap in any way.
func (st *storm) apply() {
	s := st.sim
	st.bootMissing()
	for i, from := range st.Hosts {
		l, skew := s.lifeOf(from), time.Duration(0)
		s.setPaused(l, st.has(i, func(f *fault) bool { return f.effect == pause }) != nil)
		if f := st.has(i, func(f *fault) bool { return f.effect == skewed }); f != nil {
			skew = f.skew()
		}
		l.host.skew.Store(int64(skew))
		for j, to := range st.Hosts {
			if i != j {
				s.check(s.net.Alter(from, to, false, func(w *simnet.Way) { st.shape(w, i, j) }))
			}
		}
	}
}

func (st *storm) shape(w *simnet.Way, from, to int) {
	w.Cut, w.Held, w.Delay, w.Bandwidth = false, false, 0, 0
	for _, f := range st.active {
		forward, backward := f.host == from && f.other == to, f.host == to && f.other == from
		switch link := forward || backward; {
		case f.effect == cutOff && (f.host == from || f.host == to), f.effect == cut && link, f.effect == cutOneWay && forward:
			w.Cut = true
		case f.effect == hold && link:
			w.Held = true
		case f.effect == slow && link:
			w.Delay, w.Bandwidth = f.delay(), slowBandwidth
		}
	}
}
