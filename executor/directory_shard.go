package executor

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/waits"
)

// A shard is the part of a directory that is on one executor. It decides which actors start and which stop.
type shard[S any] struct {
	// Fixed at construction.
	e     *Executor
	cfg   *shared[S]
	limit int // its share of MaxLive

	live atomic.Int64 // entries that have a place; written by the executor

	// Guarded by mu.
	mu       sync.Mutex
	entries  map[string]*entry[S] // the last of each key
	refusing bool                 // it has had its last turn in a shutdown
	peak     int                  // of its length

	// The executor's own.
	lists    [entryRetired]list.List[*entry[S]] // by phase, oldest first
	counts   [entryRetired]int
	tick     uint16
	ticker   *timers.Timer // nil while no actor is live
	jamWatch *timers.Timer // nil while no key waits for a place
	jamDelay time.Duration
	giveUpAt time.Duration // when a shutdown stops trying again
	saver    saver[S]
	turns
	balancing bool
	closing   bool // every actor is to stop as soon as it rests
}

const (
	// ticksPerIdle is how finely idle time is measured. An actor notes the tick of each message, which costs much less
	// than the time would.
	ticksPerIdle = 8
	// maxLeaving bounds the actors that stop at once without being in the way, and those that save at once. Each may be a routine and a call to a store.
	maxLeaving = 4096
	// maxSteps bounds one call of balance.
	maxSteps = 1024
)

func newShard[S any](e *Executor, cfg *shared[S], limit int) *shard[S] {
	s := &shard[S]{e: e, cfg: cfg, limit: limit, entries: map[string]*entry[S]{}, giveUpAt: seam.Never}
	s.saver = saver[S]{shard: s, slots: map[time.Duration]*slot[S]{}}
	s.core().whenTerminated(s.close, s.status)
	return s
}

func (s *shard[S]) core() actorSeam { return actorSeam{s.e} }

func (s *shard[S]) close() {
	s.closing = true
	s.balance()
}

func (s *shard[S]) status() string {
	if s.waiting() == 0 && s.counts[entryUnsaved] == 0 {
		return ""
	}
	return fmt.Sprintf("directory %.200q with %d live keys, %d that could not be saved and %d that wait for a place",
		s.cfg.Name, s.live.Load(), s.counts[entryUnsaved], s.waiting())
}

func (s *shard[S]) first(phase entryPhase) *entry[S] {
	if node := s.lists[phase].Front(); node != nil {
		return node.Value
	}
	return nil
}

func (s *shard[S]) waiting() int { return s.counts[entryQueued] + s.counts[entryNeeded] }

// crowded reports whether more actors want a place than there will be once those that are leaving have left.
func (s *shard[S]) crowded() bool {
	return s.limit > 0 && s.waiting()+s.counts[entryWorking]+s.counts[entryResting]+s.counts[entryKept]+s.counts[entryUnsaved] > s.limit
}

// balance starts and stops whichever actors are due for that.
func (s *shard[S]) balance() {
	if s.balancing { // an actor without a hook retires inside step
		return
	}
	s.balancing = true
	for steps := 1; s.step(); steps++ {
		if steps == maxSteps && s.e.State() < Closed {
			s.e.Dispatch(s.balance)
			break
		}
	}
	s.balancing = false
	s.setTimers()
}

// step starts or stops one actor, and returns false if none is due.
func (s *shard[S]) step() bool {
	switch victim := s.victim(); {
	case s.waiting() > 0 && (s.limit == 0 || int(s.live.Load()) < s.limit):
		cmp.Or(s.first(entryNeeded), s.first(entryQueued)).takePlace()
	case s.closing && s.counts[entryLeaving] < maxLeaving && cmp.Or(victim, s.first(entryUnsaved)) != nil:
		cmp.Or(victim, s.first(entryUnsaved)).leave(StoppedByShutdown)
	case victim == nil:
		return false
	case s.crowded():
		victim.leave(StoppedForRoom)
	case s.counts[entryLeaving] >= maxLeaving:
		return false
	case s.isIdle(victim):
		victim.leave(StoppedWhenIdle)
	case s.isIdle(s.first(entryKept)):
		s.first(entryKept).leave(StoppedWhenIdle)
	default:
		return false
	}
	return true
}

// victim returns the actor that is the first to make room, or nil.
func (s *shard[S]) victim() *entry[S] { return cmp.Or(s.first(entryResting), s.first(entryKept)) }

// isIdle may be asked of nil.
func (s *shard[S]) isIdle(k *entry[S]) bool { return k != nil && s.tick-k.tick > ticksPerIdle }

// setTimers keeps each timer only for as long as it is needed. A shutdown refuses them when they no longer are.
func (s *shard[S]) setTimers() {
	switch live := s.live.Load() > 0; {
	case live && s.ticker == nil && s.cfg.IdleTimeout > 0:
		period := (s.cfg.IdleTimeout-1)/ticksPerIdle + 1
		s.ticker, _ = s.core().timers().Repeat(period, timers.Policy{Period: period, Own: true}, func() {
			s.tick++
			s.balance()
		})
	case !live && s.ticker != nil:
		s.ticker.Cancel()
		s.ticker = nil
	}
	switch waiting := s.waiting() > 0 && s.limit > 0; {
	case waiting && s.jamWatch == nil:
		s.jamDelay = min(max(2*s.jamDelay, time.Millisecond), time.Second)
		s.jamWatch = s.core().after(s.jamDelay, s.unjam)
	case !waiting && s.jamWatch != nil:
		s.jamWatch.Cancel()
		s.jamWatch = nil
	}
}

// unjam is for actors that ask each other under MaxLive. If every one that has a place awaits a key that has none, no
// place would ever be free. So the keys that they need are let in beyond the limit.
func (s *shard[S]) unjam() {
	s.jamWatch = nil
	defer s.balance()
	if idle := s.victim(); idle != nil { // balance has spared it, counting on the places of those that leave
		for k := range s.lists[entryLeaving].All() {
			if waits.Reaches((*replier[S])(&k.Actor), needsPlace) {
				idle.leave(StoppedForRoom)
				return
			}
		}
	}
	for phase := entryWorking; phase <= entryLeaving; phase++ {
		for k := range s.lists[phase].All() {
			if !waits.Reaches((*replier[S])(&k.Actor), needsPlace) {
				return
			}
		}
	}
	s.e.Dispatch(func() { // after the tasks of needsPlace
		for k := s.first(entryNeeded); k != nil; k = s.first(entryNeeded) {
			s.jamDelay = 0
			k.takePlace()
		}
		s.balance()
	})
}

// needsPlace reports whether n is an actor that is waiting for a place, in any directory. If so, it goes to the front.
func needsPlace(n waits.Node) bool {
	a, ok := n.(interface{ expedite() bool })
	return ok && a.expedite()
}

func (a *replier[S]) expedite() bool {
	keeper, _ := a.keeper.(*keeping[S])
	k := keeper.entry()
	if k == nil || !k.is(entryQueued) && !k.is(entryNeeded) {
		return false
	}
	k.e.Dispatch(func() {
		if k.is(entryQueued) {
			k.moveTo(entryNeeded)
		}
	})
	return true
}
