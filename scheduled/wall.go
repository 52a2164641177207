package scheduled

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
)

// SleepUntil returns a future that succeeds once the wall clock shows t, or a later time. Canceling it ends the wait.
//
// Unlike [Sleep], it follows a clock that is set and a machine that was suspended. It looks at the clock once a
// minute, so it is then up to a minute late.
func SleepUntil(s Scheduler, t time.Time) *promise.Future[struct{}] {
	if s == nil {
		return promise.Rejected[struct{}](nil, errNilScheduler)
	}
	wait := Sleep(s, timers.UntilWall(s.Now(), t))
	ex := wait.Executor()
	if member, ok := seam.MemberIn(s, ex).(Scheduler); ok {
		s = member
	}
	return promise.Then(wait, func(struct{}) *promise.Future[struct{}] {
		return promise.Repeat(ex, func() *promise.Future[bool] {
			left := timers.UntilWall(s.Now(), t)
			if left <= 0 {
				return promise.Resolved(ex, false)
			}
			return promise.Map(schedule(s, ex, left, func() {}).Future(), func(struct{}) (bool, error) { return true, nil })
		})
	})
}
