package scheduled

import (
	"cmp"
	"errors"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
)

// A Scheduler runs tasks later. When it refuses one, it returns the error along with a timer that has already
// failed with it, never a nil timer.
//
// A Scheduler of your own wraps another, from which it gets its timers. It cannot make a failed one, so [Sleep],
// [Timeout] and [Retry] also take an error with a nil or zero timer as a refusal.
type Scheduler interface {
	// Now returns the scheduler's time, which is virtual in a simulation.
	Now() time.Time

	// Schedule runs task once, after delay.
	Schedule(delay time.Duration, task func()) (*Timer, error)

	// ScheduleAtFixedRate runs task at initial + n × period, without drift. Runs never overlap, and
	// missed ones are made up, one a turn, unless [SkipMissed] is given.
	ScheduleAtFixedRate(initial, period time.Duration, task func(), opts ...Option) (*Timer, error)

	// ScheduleWithFixedDelay runs task after initial, and again delay after each run ends.
	ScheduleWithFixedDelay(initial, delay time.Duration, task func(), opts ...Option) (*Timer, error)
}

// steadyNow is s.Now for measuring: it does not jump when a simulation sets the clock.
func steadyNow(s Scheduler) time.Time {
	if host := seam.HostOfService(s); host != nil {
		return s.Now().Add(-host.Skew())
	}
	return s.Now()
}

var errNoTimer = errors.New("scheduled: the scheduler returned neither a timer nor an error")

// schedule calls s.Schedule, and returns a timer that can be used whatever s returned: a refusal shows in its future.
// If s gave no timer, that future's listeners run on ex.
func schedule(s Scheduler, ex promise.Executor, delay time.Duration, task func()) *Timer {
	given, err := s.Schedule(delay, task)
	timer := (*timers.Timer)(given)
	switch {
	case timer == nil || timer.Queue() == nil:
		timer, _ = timers.NewQueue(timers.Owner{Executor: ex, Host: seam.Real()}).Refuse(cmp.Or(err, errNoTimer))
	case err != nil:
		timer.Cancel()
		timer, _ = timer.Queue().Refuse(err)
	}
	return (*Timer)(timer)
}
