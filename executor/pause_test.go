package executor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A nosy Scheduler listens to each timer that it passes on.
type nosy struct{ *executor.Executor }

func (n nosy) Schedule(delay time.Duration, task func()) (*scheduled.Timer, error) {
	timer, err := n.Executor.Schedule(delay, task)
	timer.Future().OnComplete(func(struct{}, error) {})
	return timer, err
}

// eachPause runs body with each way to pause for a time, by what a shutdown calls it.
func eachPause(t *testing.T, body func(t *testing.T, e *executor.Executor, name string, pause func(time.Duration) *done)) {
	for _, c := range []struct {
		name  string
		pause func(*executor.Executor, time.Duration) *done
	}{
		{"Sleep at pause_test.go", func(e *executor.Executor, d time.Duration) *done { return scheduled.Sleep(e, d) }},
		{"Sleep at pause_test.go", func(e *executor.Executor, d time.Duration) *done { return scheduled.Sleep(nosy{e}, d) }},
		{"SleepUntil at pause_test.go", func(e *executor.Executor, d time.Duration) *done { return scheduled.SleepUntil(e, e.Now().Add(d)) }},
		{"SubmitAfter at pause_test.go", func(e *executor.Executor, d time.Duration) *done {
			return executor.SubmitAfter(e, d, returning(nothing))
		}},
		{"back-off of a retry", func(e *executor.Executor, d time.Duration) *done {
			return scheduled.Retry(e, scheduled.RetryConfig{Delay: d}, func(n int) *done {
				if n == 1 {
					return promise.Rejected[struct{}](e, errBoom)
				}
				return promise.Resolved(e, struct{}{})
			})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				body(t, e, c.name, func(d time.Duration) *done { return c.pause(e, d) })
			})
		})
	}
}

func ignore(struct{}, error) {}

// Guarantee S2.
func TestAShutdownWaitsForAPauseThatSomethingWaitsFor(t *testing.T) {
	for name, waitFor := range map[string]func(*done){
		"a listener":  func(f *done) { f.OnComplete(ignore) },
		"a chain":     func(f *done) { promise.Finally(f, nothing) },
		"a channel":   func(f *done) { f.Done() },
		"a goroutine": func(f *done) { go failure(f) }, //nolint:errcheck // the test looks at f itself
	} {
		t.Run(name, func(t *testing.T) {
			eachPause(t, func(t *testing.T, e *executor.Executor, _ string, pause func(time.Duration) *done) {
				f := pause(5 * time.Minute)
				waitFor(f)
				synctest.Wait()
				e.ShutdownGracefully(0, 6*time.Minute)
				assert.Zero(t, terminatesAfter(t, e, 5*time.Minute))
				assert.NoError(t, errOf(f.Result()))
			})
		})
	}
}

// Guarantees S2, S10, S11.
func TestAPauseThatIsDueTooLateFailsOnceAllElseIsQuietAndTheShutdownSaysSo(t *testing.T) {
	eachPause(t, func(t *testing.T, e *executor.Executor, name string, pause func(time.Duration) *done) {
		log := newStopLog(t)
		log.hook(e, "hook")
		pause(executor.DefaultShutdownTimeout + 1).OnComplete(func(_ struct{}, err error) {
			assert.ErrorIs(t, err, executor.ErrShutdown)
			spawn(e, func(ctx context.Context) error { return log.stop(ctx, e, "clean-up") })
		})
		pause(executor.DefaultShutdownTimeout).OnComplete(ignore)
		err := e.Shutdown(context.Background())
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, "1 × "+name)
		assert.Equal(t, []string{"clean-up at 16s", "hook at 17s"}, log.all())
		assert.Equal(t, executor.Report{CanceledTimers: 1}, reportOf(t, e.Terminated()))
	})
}

// Guarantees S1, S2.
func TestALaterCallCanLeaveAPauseBehindButNotBringItBack(t *testing.T) {
	eachPause(t, func(t *testing.T, e *executor.Executor, _ string, pause func(time.Duration) *done) {
		pause(time.Minute).OnComplete(ignore)
		e.ShutdownGracefully(0, time.Hour)
		go e.Shutdown(context.Background()) //nolint:errcheck // it has no timeout, and so must change nothing
		pass(time.Second)
		assert.Equal(t, executor.ShuttingDown, e.State())
		e.ShutdownGracefully(0, 10*time.Second)
		e.ShutdownGracefully(0, time.Hour)
		assert.Equal(t, executor.Report{CanceledTimers: 1}, terminatesAfter(t, e, 0))
		assert.ErrorIs(t, errOf(e.Terminated().Result()), executor.ErrCutShort)
	})
}

// Guarantees S2, S10.
func TestATimerThatNothingWaitsForHoldsNothing(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		futureOf(e.Schedule(time.Second, nothing)).OnComplete(ignore)
		scheduled.Sleep(e, time.Second)
		scheduled.Sleep(nosy{e}, time.Second)
		scheduled.Sleep(e, time.Second).OnComplete(ignore).Remove()
		promise.Race(e, scheduled.Sleep(e, time.Second), promise.Resolved(e, struct{}{}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, errOf(scheduled.Sleep(e, time.Second).Await(ctx)), context.DeadlineExceeded)
		canceled := promise.Finally(scheduled.Sleep(e, time.Minute), nothing)
		scheduled.Timeout(e, promise.New[int](e).Future(), time.Second) // its timer is eddy's own

		e.ShutdownGracefully(0, time.Hour)
		pass(time.Millisecond)
		canceled.Cancel()
		assert.Equal(t, executor.Report{CanceledTimers: 6}, terminatesAfter(t, e, 0))
		assert.NoError(t, errOf(e.Terminated().Result()))
	})
}

// Guarantee S2.
func TestATimerThatGoesOnUntilClosedIsNoActivity(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var early, late int
		renewal := futureOf(e.ScheduleAtFixedRate(time.Second, time.Second, func() { early++ }, scheduled.UntilClosed()))
		spawn(e, func(ctx context.Context) error { return sleep(ctx, e, 10*time.Second) })
		e.ShutdownGracefully(2500*time.Millisecond, time.Minute)
		require.NoError(t, errOf(e.ScheduleWithFixedDelay(time.Second, time.Second, func() { late++ }, scheduled.UntilClosed())))
		assert.Equal(t, executor.Report{CanceledTimers: 2}, terminatesAfter(t, e, 12500*time.Millisecond))
		assert.Equal(t, []int{12, 12}, []int{early, late})
		assert.ErrorIs(t, errOf(renewal.Result()), executor.ErrShutdown)
	})
}

// Guarantee S2.
func TestATimerThatGoesOnUntilClosedAndIsAlwaysBehindHoldsNothing(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		require.NoError(t, errOf(e.ScheduleAtFixedRate(0, time.Second, func() { time.Sleep(1500 * time.Millisecond) }, scheduled.UntilClosed())))
		pass(time.Minute)
		assert.False(t, value(t, e.ShutdownGracefully(0, time.Minute)).TimedOut)
	})
}

// Guarantee S2.
func TestTimersThatGoOnUntilClosedAndOverlapHoldNoGroup(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		other := newExecutor(t, executor.Config{})
		for i, member := range []*executor.Executor{e, other} {
			slow := func() { time.Sleep(700 * time.Millisecond) }
			require.NoError(t, errOf(member.ScheduleAtFixedRate(time.Duration(i)*time.Second/2, time.Second, slow, scheduled.UntilClosed())))
		}
		pass(10 * time.Second)
		require.NoError(t, executor.ShutdownTogether(0, time.Minute, e, other))
		assert.False(t, value(t, e.Terminated()).TimedOut)
	})
}

// Guarantees S2, S10.
func TestALongSleepThatWasOnlyInASelectIsNoLoss(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		scheduled.Sleep(e, time.Hour).Done()
		assert.NoError(t, e.Shutdown(t.Context()))
	})
}

// Guarantees S2, S10.
func TestAShutdownWaitsUntilTheEndOfUntilShutdownHasBeenHeard(t *testing.T) {
	for range 100 {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			serving, cancel := executor.UntilShutdown(t.Context(), e)
			defer cancel()
			cleanUp := errBoom
			promise.WithContext(serving, scheduled.Sleep(e, time.Hour)).OnComplete(func(struct{}, error) { cleanUp = e.Execute(nothing) })
			go scheduled.Sleep(e, time.Hour).Await(serving) //nolint:errcheck // the shutdown ends it
			promise.WithContext(context.WithoutCancel(serving), promise.New[int](e).Future())
			synctest.Wait()
			require.NoError(t, e.Shutdown(t.Context()))
			assert.NoError(t, cleanUp)
		})
	}
}
