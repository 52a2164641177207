package testkit

import (
	"slices"
	"time"

	"github.com/eddy/eddy/internal/sim/simnet"
)

// recentWrites is about how far back a storm looks for the busiest host.
const recentWrites = 32

// A storm is one call of RunFaults. Only the driver and the code of its steps use it.
type storm struct {
	Faults
	sim   *Sim
	names []string // of the hosts, as the network has them

	writes []int                    // by each host to the others, of late
	broken map[[2]int]time.Duration // the silence before the last write each way, until the next write back

	armed, active []*fault
	over          bool
	touched       []bool // the hosts whose links the last call of apply has left disturbed; nil before the first
}

func (st *storm) arm(f *fault) {
	if f.cue.count > 0 {
		st.armed = append(st.armed, f)
		return
	}
	if f.aimed {
		busiest := slices.Index(st.writes, slices.Max(st.writes))
		f.host, f.other = busiest, (f.other-f.host+busiest+len(st.Hosts))%len(st.Hosts)
	}
	st.strike(f)
}

// noteSend has the armed faults strike whose moment this is. The network is locked, so that takes a step.
func (st *storm) noteSend(from, to string, silence time.Duration) {
	sender, receiver := slices.Index(st.names, from), slices.Index(st.names, to)
	if sender < 0 || receiver < 0 || from == to {
		return
	}
	if st.writes[sender]++; st.writes[sender] > recentWrites {
		for i := range st.writes {
			st.writes[i] /= 2
		}
	}
	answered := st.broken[[2]int{receiver, sender}]
	delete(st.broken, [2]int{receiver, sender})
	st.broken[[2]int{sender, receiver}] = silence
	st.armed = slices.DeleteFunc(st.armed, func(f *fault) bool {
		if silence >= f.cue.silence && (!f.cue.answers || answered >= f.cue.silence) {
			f.cue.count--
		}
		if f.cue.count > 0 {
			return false
		}
		if f.host, f.other = sender, receiver; f.aimed {
			f.host, f.other = receiver, sender
		}
		st.sim.after(nil, 0, func() { st.strike(f) })
		return true
	})
}

func (st *storm) strike(f *fault) {
	if st.over {
		return
	}
	if f.cue.relieves {
		st.active = slices.DeleteFunc(st.active, func(earlier *fault) bool {
			over := earlier.host != f.host && earlier.host != f.other
			if over && effects[earlier.effect].kind != Crashes {
				st.sim.noteFault("", "over early: %s", earlier.describe(st.Hosts[earlier.host], st.Hosts[earlier.other]))
			}
			return over
		})
		st.apply()
	}
	if !st.allows(f) {
		return
	}
	s, host, other := st.sim, st.Hosts[f.host], st.Hosts[f.other]
	switch f.effect {
	case effectPowerCut, effectKill:
		s.crash(s.lifeOf(host), f.effect == effectKill)
	case effectReset:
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
		down := st.has(i, func(f *fault) bool { return f.effect == effectPowerCut || f.effect == effectKill }) != nil
		if l := s.lifeOf(host); !down && (l == nil || s.hasCrashed(l)) {
			s.boot(host)
			st.Boot(host)
			if s.veil != nil { // Boot is the test's, and may touch anything
				s.veil.test.release()
			}
		}
	}
}

// apply makes the hosts and the links between them what the active faults say. So those may overlap in any way.
func (st *storm) apply() {
	s := st.sim
	st.bootMissing()
	was := st.touched
	st.touched = make([]bool, len(st.Hosts))
	for _, f := range st.active {
		st.touched[f.host] = true
	}
	for i, from := range st.Hosts {
		l, skew := s.lifeOf(from), time.Duration(0)
		s.setPaused(l, st.has(i, func(f *fault) bool { return f.effect == effectPause }) != nil)
		if f := st.has(i, func(f *fault) bool { return f.effect == effectSkew }); f != nil {
			skew = f.skew()
		}
		l.host.skew.Store(int64(skew))
		for j, to := range st.Hosts {
			if i != j && (was == nil || st.over || was[i] || was[j] || st.touched[i] || st.touched[j]) {
				s.check(s.net.Alter(from, to, false, func(w *simnet.Way) { st.shape(w, i, j) }))
			}
		}
	}
}

func (st *storm) shape(w *simnet.Way, from, to int) {
	w.Cut, w.Held, w.Delay, w.Throttle = false, false, 0, 0
	for _, f := range st.active {
		forward, backward := f.host == from && f.other == to, f.host == to && f.other == from
		switch link := forward || backward; {
		case f.effect == effectCutOff && (f.host == from || f.host == to), f.effect == effectCut && link, f.effect == effectCutOneWay && forward:
			w.Cut = true
		case f.effect == effectHold && link:
			w.Held = true
		case f.effect == effectSlow && link:
			w.Delay, w.Throttle = f.delay(), slowBandwidth
		}
	}
}
