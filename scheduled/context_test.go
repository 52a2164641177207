package scheduled_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/scheduled"
)

// onlyScheduler hides that a scheduler is an executor, as a group or a user's wrapper does.
type onlyScheduler struct{ scheduled.Scheduler }

func TestWithTimeoutEndsAsTheStandardOneDoes(t *testing.T) {
	for name, wrap := range map[string]func(*rig) scheduled.Scheduler{
		"executor": func(r *rig) scheduled.Scheduler { return r.Executor },
		"wrapper":  func(r *rig) scheduled.Scheduler { return onlyScheduler{r} },
	} {
		t.Run(name, func(t *testing.T) {
			for _, c := range []struct{ timeout, parent, cancel time.Duration }{
				{10, 20, 30}, {20, 10, 30}, {20, 30, 10}, {0, 20, 30}, {-5, 20, 30}, {10, 0, 30},
			} {
				bubble(t, func(t *testing.T, r *rig) {
					parent, cancelParent := context.WithTimeout(t.Context(), c.parent)
					defer cancelParent()
					want, cancelWant := context.WithTimeout(parent, c.timeout)
					got, cancelGot := scheduled.WithTimeout(parent, wrap(r), c.timeout)
					wantAt, _ := want.Deadline()
					gotAt, _ := got.Deadline()
					assert.Equal(t, wantAt, gotAt)
					for now := range time.Duration(40) {
						if now == c.cancel {
							cancelWant()
							cancelGot()
						}
						synctest.Wait()
						assert.Equal(t, want.Err(), got.Err(), "%v at %d", c, now)
						assert.Equal(t, context.Cause(want), context.Cause(got), "%v at %d", c, now)
						time.Sleep(time.Nanosecond)
					}
					cancelWant()
					cancelGot()
					assert.Zero(t, r.Stats().Timers)
				})
			}
		})
	}
}

func TestWithTimeoutIsHeardWhileItsExecutorIsStuck(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.busy(time.Hour)
		ctx, cancel := scheduled.WithTimeout(t.Context(), r.Executor, time.Second)
		defer cancel()
		<-ctx.Done()
		assert.Equal(t, time.Second, r.elapsed())
	})
}

func TestWithTimeoutIsCanceledIfNobodyCanKeepTheTime(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ctx, cancel := scheduled.WithTimeout(t.Context(), onlyScheduler{r}, time.Hour)
		defer cancel()
		r.ShutdownNow()
		<-ctx.Done()
		assert.Equal(t, context.Canceled, ctx.Err())

		ctx, cancel = scheduled.WithTimeout(t.Context(), nil, time.Hour)
		defer cancel()
		assert.ErrorContains(t, context.Cause(ctx), "is nil")
	})
}
