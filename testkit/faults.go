package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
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
	// Crashes end a host as [Sim.Crash] does, and later boot it again.
	Crashes FaultKinds = 1 << iota

	// Pauses stop a host for a while, as [Sim.Pause] does.
	Pauses

	// Partitions cut one link, one direction of it, or one host from all the others.
	Partitions

	// HeldTraffic keeps back what crosses a link, as [Sim.HoldTraffic] does.
	HeldTraffic

	// Resets break the connections between two hosts, as [Sim.Reset] does.
	Resets

	// SlowLinks have more latency and little bandwidth.
	SlowLinks

	// Skews set a host's wall clock wrong, as [Sim.SetSkew] does.
	Skews

	allKinds = 1<<iota - 1
)

// RunFaults advances the clock by f.For while it disturbs the hosts. Then it heals everything, boots the hosts that are
// down and waits for what a slow link has delayed, so that the test can demand progress. Start the workload first.
//
// Each run has its own selection of kinds, and its own rate. Faults come in bursts. Some strike at a set time, often at
// the busiest host. Others strike just as a host breaks a silence toward another, or answers one that has, since a
// protocol is then in the middle of something, such as an election.
// A failure is shrunk to the faults that it needs.
func (s *Sim) RunFaults(f Faults) {
	s.t.Helper()
	f.For, f.Kinds = cmp.Or(f.For, 10*time.Second), cmp.Or(f.Kinds, allKinds)
	f.Hosts = slices.Clone(f.Hosts)
	s.check(f.check(s))
	st := &storm{Faults: f, sim: s, writes: make([]int, len(f.Hosts)), broken: map[[2]int]time.Duration{}}
	for _, host := range f.Hosts {
		st.names = append(st.names, s.canonical(host))
	}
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
	s.Advance(max(s.net.SlowedUntil()-s.elapsed(), 0))
}

func (f Faults) check(s *Sim) error {
	switch {
	case len(f.Hosts) == 0:
		return errors.New("Faults.Hosts is empty")
	case f.Boot == nil:
		return errors.New("Faults.Boot is nil")
	case s.cfg.Strategy == Exhaustive:
		return errors.New("RunFaults has too many choices for the strategy Exhaustive: use another, or call Crash and the like yourself")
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
