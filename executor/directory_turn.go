package executor

import (
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/timers"
)

// This file is a shard's place among the stop hooks. It has one only while it has live keys. Its step ends when the keys that it
// found have gone, so that those which keep coming do not hold up the hooks that follow. They get another step.

// maxTurns bounds those steps, which hooks that send to each other's keys would keep going. Past halfway to the timeout
// it is unfinished work that brings the keys, so then only the steps of one instant count, and the time is the bound.
const maxTurns = 8

type turns struct {
	turn     *stopTurn // or nil
	round    uint16    // counts the steps
	spent    int       // of maxTurns
	lastTurn time.Duration
	owed     int           // the keys from before the current step
	hurry    *timers.Timer // of that step; or nil
}

func (s *shard[S]) addLive(k *entry[S]) {
	s.live.Add(1)
	k.round = s.round
	if s.turn == nil && s.cfg.hasHooks() {
		s.awaitTurn()
	}
}

func (s *shard[S]) removeLive(k *entry[S]) {
	s.jamDelay = 0
	empty := s.live.Add(-1) == 0
	if empty {
		s.saver.clear()
	}
	over := empty
	if s.owed > 0 && k.round != s.round {
		s.owed--
		over = s.owed == 0
	}
	if !over || s.turn == nil {
		return
	}
	if s.hurry != nil {
		s.hurry.Cancel()
	}
	ended := s.turn
	s.turn, s.hurry, s.closing = nil, nil, s.e.State() == Terminated
	if !empty {
		s.awaitTurn()
	}
	s.core().endTurn(ended)
}

// awaitTurn does nothing once it is too late, and then no state is made.
func (s *shard[S]) awaitTurn() {
	var turn *stopTurn
	turn = newStopTurn(s.cfg.order, func() string { return fmt.Sprintf("a stop hook of directory %q", s.cfg.Name) }, func() {
		if s.turn == turn { // or its keys have gone meanwhile
			s.takeTurn()
		}
	})
	if s.core().addTurn(turn) {
		s.turn = turn
	}
}

func (s *shard[S]) takeTurn() {
	s.round++
	s.owed = int(s.live.Load())
	end, halfway := s.core().shutdownTimes()
	now := s.core().now()
	if halfway < end && now >= halfway && now > s.lastTurn {
		s.spent = 0
	}
	s.spent, s.lastTurn = s.spent+1, now
	if s.spent >= maxTurns || halfway < end && now > end-(end-halfway)/2 {
		s.refuse()
	}
	if wait, limited := lastCall(s.core()); limited {
		s.hurry = s.core().after(wait, func() {
			s.makeHaste()
			for _, other := range s.cfg.shards { // whose late keys would otherwise wait until this step is over
				other.e.Dispatch(func() {
					if other.turn != nil && other.hurry == nil {
						other.makeHaste()
					}
				})
			}
		})
	}
	s.close()
}

// makeHaste leaves the rest of the time to the hooks.
func (s *shard[S]) makeHaste() {
	s.refuse()
	for phase := entryWorking; phase <= entryLeaving; phase++ {
		for k := range s.lists[phase].All() {
			k.hurry()
		}
	}
	s.close()
}

func (s *shard[S]) refuse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing = true
}
