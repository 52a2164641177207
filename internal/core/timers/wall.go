package timers

import "time"

// WallCheck is the longest that a wait for a time of day goes without a look at the wall clock. Timers run on the
// monotonic clock, which knows nothing of a clock that is set, and on most systems stands still during a suspend.
const WallCheck = time.Minute

// UntilWall returns how long to wait, at now, before the next look for the time of day t.
func UntilWall(now, t time.Time) time.Duration { return min(t.Round(0).Sub(now), WallCheck) }
