package scheduled

import "time"

// A Scheduler runs tasks later. When it refuses one, it returns the error along with a timer that has already
// failed with it, never a nil timer.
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
