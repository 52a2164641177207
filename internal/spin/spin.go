// Package spin busy-waits for as long as that has lately been paying.
//
// Parking and waking a thread-locked goroutine takes tens of microseconds, so work that comes sooner is
// better awaited by spinning. But a spin that finds nothing wastes CPU and holds up the goroutines queued on
// its P. So after each such miss, a Spinner sits out twice as many waits as after the one before.
package spin

import (
	"runtime"
	"sync/atomic"
	"time"
)

// DefaultLimit is longer than it takes to wake a parked thread. Were it shorter, two executors that talk to
// each other would each give up just before the other's answer, and both would park for good.
const DefaultLimit = 100 * time.Microsecond

const (
	checksPerRound = 32 // between two looks at the clock
	shortestRound  = 50 * time.Nanosecond
	maxPenalty     = 255
)

// A Spinner remembers whether spinning pays. The zero value is ready to use. Goroutines may share one:
// an update lost between them only changes how soon the next spin is tried.
type Spinner struct {
	paying  atomic.Bool  // the last spin found work
	penalty atomic.Int32 // how many waits the last miss cost
	skip    atomic.Int32 // how many of them are left
}

// Wait spins for up to limit, and reports whether cheap or costly returned true. It calls cheap all the time
// and costly about once a microsecond.
func (s *Spinner) Wait(limit time.Duration, cheap, costly func() bool) bool {
	paying := s.paying.Load()
	if !paying && s.skip.Load() > 0 {
		s.skip.Add(-1)
		return false
	}
	if (paying || parallel()) && spin(limit, cheap, costly) {
		if !paying {
			s.paying.Store(true)
			s.penalty.Store(0)
		}
		return true
	}
	penalty := min(2*s.penalty.Load()+1, maxPenalty)
	s.paying.Store(false)
	s.penalty.Store(penalty)
	s.skip.Store(penalty - 1)
	return false
}

// parallel reports whether anything else can run while the caller spins.
func parallel() bool { return runtime.NumCPU() > 1 && runtime.GOMAXPROCS(0) > 1 }

// spin is bounded by count as well as by time, because in a testing/synctest bubble the clock stands still.
func spin(limit time.Duration, cheap, costly func() bool) bool {
	var start time.Time
	for round := range limit / shortestRound {
		for range checksPerRound {
			if cheap() {
				return true
			}
			Relax()
		}
		switch {
		case costly():
			return true
		case round == 0:
			start = time.Now()
		case time.Since(start) >= limit:
			return false
		}
	}
	return false
}
