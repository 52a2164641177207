package scheduled

import (
	"context"
	"errors"
	"time"

	"github.com/eddy/eddy/internal/core/deadline"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
)

// WithTimeout is [context.WithTimeout] on s's clock, so it is virtual in a simulation. On the clock of an executor, a
// loop or a group, it ends on time even if that is stuck or has shut down.
//
// A Scheduler of your own keeps the time with a timer. If that is refused or cut short by a shutdown, the
// context is canceled, since nobody is left to end it. So it is if an argument is nil.
func WithTimeout(ctx context.Context, s Scheduler, d time.Duration) (context.Context, context.CancelFunc) {
	if ctx == nil || s == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(errors.New("scheduled: ctx or the scheduler is nil"))
		return ctx, func() {}
	}
	if host := seam.HostOfService(s); host != nil {
		return host.WithTimeout(ctx, d)
	}
	c := deadline.New(ctx, s.Now(), d)
	timer := schedule(s, nil, d, c.Expire)
	(*timers.Timer)(timer).SetOwn()
	timer.Future().OnComplete(func(struct{}, error) { c.End(context.Canceled) })
	return c, c.Start(timer.Cancel, (*timers.Timer)(timer).Host().AfterDone)
}
