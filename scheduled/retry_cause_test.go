package scheduled_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

var errWhy = errors.New("the cause")

// Guarantees P5, R7.
func TestARetryThatIsStoppedKeepsItsLastError(t *testing.T) {
	type future = promise.Future[int]
	wrappers := map[string]func(*rig, *future) *future{
		"bare":        func(_ *rig, f *future) *future { return f },
		"On":          func(_ *rig, f *future) *future { return f.On(nil) },
		"WithContext": func(r *rig, f *future) *future { return promise.WithContext(r.t.Context(), f) },
		"Timeout, On": func(r *rig, f *future) *future { return scheduled.Timeout(r, f.On(r), time.Hour) },
	}
	stops := map[string]struct {
		stop    func(*rig, *future) *future
		is, not error
	}{
		"Cancel": {func(r *rig, f *future) *future {
			r.after(time.Second, func() { f.Cancel() })
			return f
		}, promise.ErrCanceled, context.DeadlineExceeded},
		"Timeout": {func(r *rig, f *future) *future { return scheduled.Timeout(r, f, time.Second) }, scheduled.ErrTimeout, context.Canceled},
		"WithContext": {func(r *rig, f *future) *future {
			ctx, cancel := context.WithTimeoutCause(r.t.Context(), time.Second, errWhy)
			r.t.Cleanup(cancel)
			return promise.WithContext(ctx, f)
		}, errWhy, context.Canceled},
	}
	for wrapped, wrap := range wrappers {
		for stopped, c := range stops {
			for where, delay := range map[string]time.Duration{"in a wait": time.Minute, "in an attempt": 1} {
				t.Run(fmt.Sprint(wrapped, "/", stopped, "/", where), func(t *testing.T) {
					bubble(t, func(t *testing.T, r *rig) {
						retry := scheduled.Retry(r, scheduled.RetryConfig{Delay: delay}, func(n int) *future {
							if n == 1 {
								return promise.Rejected[int](r, errBoom)
							}
							return promise.New[int](r).Future()
						})
						at, _, err := await(r, c.stop(r, wrap(r, retry)))
						assert.Equal(t, time.Second, at)
						assert.ErrorIs(t, err, errBoom)
						assert.ErrorIs(t, err, c.is)
						assert.NotErrorIs(t, err, c.not)
						assert.ErrorIs(t, errOf(retry), promise.ErrCanceled)
						assert.ErrorIs(t, errOf(retry), errBoom)
						assert.Zero(t, r.Stats().Timers)
					})
				})
			}
		}
	}
}

func TestARetryThatIsStoppedBeforeAnyFailureHasOnlyTheReason(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		retry := scheduled.Retry(r, scheduled.RetryConfig{}, func(int) *promise.Future[int] { return promise.New[int](r).Future() })
		_, _, err := await(r, scheduled.Timeout(r, retry, time.Second))
		assert.Same(t, scheduled.ErrTimeout, err)
		assert.Same(t, promise.ErrCanceled, errOf(retry))
	})
}

// Guarantee R7.
func TestRetryFuncBeginsNoAttemptOnceItsContextHasEnded(t *testing.T) {
	for name, attempts := range map[string]int{"at the call": 0, "as a wait ends": 1} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				if attempts == 0 {
					cancel(errWhy)
				}
				cfg := scheduled.RetryConfig{OnRetry: func(_ int, _ error, wait time.Duration) {
					time.Sleep(wait)
					synctest.Wait()
					cancel(errWhy)
				}}
				made := 0
				_, err := scheduled.RetryFunc(ctx, r, cfg, func(context.Context) (int, error) {
					made++
					return 0, errBoom
				})
				assert.Equal(t, attempts, made)
				assert.ErrorIs(t, err, context.Canceled)
				assert.ErrorIs(t, err, errWhy)
				assert.Equal(t, attempts > 0, errors.Is(err, errBoom))
			})
		})
	}
}

// Guarantee R7.
func TestRetryFuncKeepsTheCauseAndTheLastErrorWhereverItsContextEnds(t *testing.T) {
	for name, c := range map[string]struct {
		delay time.Duration
		echo  func(context.Context) error
	}{
		"in a wait":               {time.Hour, nil},
		"an attempt returns Err":  {1, context.Context.Err},
		"an attempt wraps it":     {1, func(ctx context.Context) error { return fmt.Errorf("get: %w", ctx.Err()) }},
		"an attempt gives Cause":  {1, context.Cause},
		"an attempt fails anyway": {1, func(context.Context) error { return errBoom }},
	} {
		t.Run(name, func(t *testing.T) {
			s := testkit.New(t)
			e := s.Executor("e")
			ctx, cancel := context.WithCancelCause(t.Context())
			_, err := e.Schedule(time.Second, func() { cancel(errWhy) })
			require.NoError(t, err)
			made := 0
			_, err = testkit.Await(s, executor.Async(t.Context(), e, func(context.Context) (int, error) {
				return scheduled.RetryFunc(ctx, e, scheduled.RetryConfig{Delay: c.delay}, func(ctx context.Context) (int, error) {
					made++
					if made == 1 {
						return 0, errBoom
					}
					_ = executor.WaitDone(ctx)
					return 0, c.echo(ctx)
				})
			}))
			for _, want := range []error{context.Canceled, errWhy, errBoom} {
				assert.ErrorIs(t, err, want)
			}
		})
	}
}
