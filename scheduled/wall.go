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
	now := s.Now()
	first := schedule(s, nil, timers.UntilWall(now, t), func() {})
	ex := first.Future().Executor()
	if member, ok := seam.MemberIn(s, ex).(Scheduler); ok {
		s = member
	}
	p := promise.Derive[struct{}](first.Future())
	looking := promise.Derive[struct{}](first.Future()) // is canceled to end the looks at the clock
	p.OnCancel(func() { looking.Future().Cancel() })
	timers.Watch((*timers.Timer)(first).Queue(), p, "SleepUntil", t.Sub(now), looking.Future().Cancel)
	after := func(f *promise.Future[struct{}], next func()) {
		waiting := f.OnComplete(func(_ struct{}, err error) {
			if err != nil {
				p.Reject(err)
			} else {
				next()
			}
		})
		looking.OnCancel(func() {
			waiting.Remove()
			f.Cancel()
		})
	}
	look := func() *promise.Future[bool] {
		left := timers.UntilWall(s.Now(), t)
		if left <= 0 {
			return promise.Resolved(ex, false)
		}
		return promise.Map(schedule(s, ex, left, func() {}).Future(), func(struct{}) (bool, error) { return true, nil })
	}
	after(first.Future(), func() { after(promise.Repeat(ex, look), func() { p.Resolve(struct{}{}) }) })
	return p.Future()
}
