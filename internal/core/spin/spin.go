// Package spin busy-waits for as long as that has been paying.
//
// Parking and waking a thread-locked goroutine takes tens of microseconds, so work that comes sooner is better
// awaited by spinning. But a spin that finds nothing wastes CPU, and holds up the goroutines queued on its P.
// So a Spinner keeps accounts: it may spend on spinning what spinning has saved it, and little more. And it does
// not spin while other goroutines are waiting for a P.
package spin

import (
	"math"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/thread"
)

// DefaultLimit outlasts the waking of a parked thread, which is slow while the waker spins: the woken goroutine
// must be stolen from the waker's P, and then handed to its own thread. With a shorter limit, two executors that
// talk to each other would each give up just before the other's answer, and both would park for good.
// A longer one takes longer to save up for.
const DefaultLimit = 250 * time.Microsecond

// reserve is how many full spins may be saved up. With only one, a partner that is held up once, as by the kernel,
// would cost both sides the many parkings that it takes to afford another.
const reserve = 4

const (
	saving    = 20 * time.Microsecond // earned by a spin that finds work: what parking would have cost
	allowance = 4 * time.Microsecond  // earned by parking, so that a full spin is tried again some time
	glance    = 2 * time.Microsecond  // always affordable, and enough to fall in with a partner that is spinning

	yieldEvery     = 5 * time.Microsecond
	checksPerRound = 32                    // between two looks at the clock
	roundTime      = 250 * time.Nanosecond // the least that a round is charged
)

// A Spinner holds the accounts. The zero value is ready to use. Goroutines may share one: an update lost between
// them only changes how long some spin lasts.
type Spinner struct {
	credit atomic.Int64 // a time.Duration, up to reserve times the limit
	paying atomic.Bool  // the last spin found work
	rally  atomic.Bool  // see Rally
	crowd  atomic.Int32 // see Crowd
}

// Rally says that the last sleep was ended at once by another goroutine. That one may be spinning for the answer, on
// the very CPU on which the kernel has woken the caller. So the next spin yields the CPU early, as does one
// after a spin that a yield ended. Otherwise the two would park in turn for good, and the kernel would never see a
// reason to part them.
func (s *Spinner) Rally() { s.rally.Store(true) }

// Crowd returns how many goroutines have been waiting for a P of late.
func (s *Spinner) Crowd() int { return int(s.crowd.Load()) }

// One wait in so many looks at the crowd, and more while there is one.
const lookEvery, lookEveryInCrowd = 64, 16

var lookAtCrowd = Crowd // tests have a crowd of their own

// crowded does not count a single goroutine, which is most often the partner that has just been woken.
func (s *Spinner) crowded() bool {
	was, every := s.crowd.Load() > 1, uint32(lookEvery)
	if was {
		every = lookEveryInCrowd
	}
	if rand.Uint32()%every != 0 {
		return was
	}
	n, ok := lookAtCrowd()
	if !ok {
		return was
	}
	n = max(n, s.Crowd()*2/3) // a line that comes and goes is still a crowd
	s.crowd.Store(int32(min(n, math.MaxInt32)))
	return n > 1
}

// Wait spins for up to limit, and reports whether cheap or costly returned true. It calls cheap all the time
// and costly about once a microsecond. On one CPU it returns false at once.
func (s *Spinner) Wait(limit time.Duration, cheap, costly func() bool) bool {
	if s.crowded() {
		return false
	}
	credit, paying := time.Duration(s.credit.Load()), s.paying.Load()
	if !paying && (runtime.NumCPU() == 1 || runtime.GOMAXPROCS(0) == 1) {
		return false
	}
	budget := min(glance, limit)
	if paying || credit >= limit {
		budget = max(budget, min(credit, limit))
	}

	rally := s.rally.Load()
	spent, found, yielded := spin(budget, rally, cheap, costly)
	if yielded != rally {
		s.rally.Store(yielded)
	}

	earned := allowance + glance
	if found {
		earned = saving
	}
	if balance := min(max(credit-spent+earned, 0), reserve*min(limit, time.Hour)); balance != credit {
		s.credit.Store(int64(balance))
	}
	if found != paying {
		s.paying.Store(found)
	}
	return found
}

// spin is bounded by count as well as by time, because in a testing/synctest bubble the clock stands still.
// It reports too whether it was a yield that brought the work.
func spin(budget time.Duration, yieldEarly bool, cheap, costly func() bool) (spent time.Duration, found, yielded bool) {
	var start time.Time
	yieldAt := yieldEvery
	if yieldEarly {
		yieldAt = 0
	}
	for spent < budget {
		for range checksPerRound {
			if cheap() {
				return spent, true, false
			}
			Relax()
		}
		if costly() {
			return spent, true, false
		}
		if spent == 0 {
			start = time.Now()
		}
		if spent >= yieldAt {
			// The kernel often queues the thread that is to answer on this very CPU.
			if thread.Yield(); cheap() {
				return max(spent, time.Since(start)), true, true
			}
			yieldAt = spent + yieldEvery
		}
		spent = max(spent+roundTime, time.Since(start))
	}
	return spent, false, false
}
