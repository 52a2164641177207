package executor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

// Guarantees E3, S4.
func TestAClosedExecutorRefusesNewWorkAndFinishesTheOld(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		a, release := newCounter(e, executor.ActorConfig{}), occupy(t, e)
		for range 20 { // more turns than the listeners of a closed executor get
			require.NoError(t, e.Execute(func() { time.Sleep(time.Second) }))
		}
		require.NoError(t, e.AfterTurn(log.task("accepted")))
		last := executor.Submit(e, one)
		e.ShutdownGracefully(0, 0)

		refused := log.task("refused")
		for _, err := range []error{
			e.Execute(refused), e.AfterTurn(refused), e.RunInLoop(refused), errOf(e.Schedule(0, refused)),
			a.Tell(increment), failure(executor.Ask(a, read)),
			failure(executor.Submit(e, returning(refused))), failure(executor.SubmitAfter(e, 0, returning(refused))),
			failure(executor.Go(t.Context(), e, untilCanceled)),
		} {
			assert.ErrorIs(t, err, executor.ErrShutdown)
		}
		release()
		terminatesAfter(t, e, 20*time.Second)
		assert.NoError(t, errOf(last.Result()))
		assert.Equal(t, []string{"accepted"}, log.settled())
	})
}

// Guarantee S4.
func TestClosingFailsTimersAndGoFunctionsEvenIfATaskIsStuck(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var causes journal[error]
		release := occupy(t, e)
		timer, delayed := futureOf(e.Schedule(time.Hour, nothing)), executor.SubmitAfter(e, time.Hour, one)
		stubborn := executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			causes.add(context.Cause(ctx))
			<-t.Context().Done()
			return 1, nil
		})
		e.ShutdownGracefully(0, time.Second)
		pass(time.Second - 1)
		assert.Empty(t, causes.all())
		pass(1)
		assert.Equal(t, []error{executor.ErrShutdown}, causes.all())
		assert.ErrorIs(t, errOf(timer.Result()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(stubborn.Result()), executor.ErrShutdown)

		release()
		assert.Equal(t, executor.Report{TimedOut: true, CanceledTimers: 2, Abandoned: 1}, terminatesAfter(t, e, 0))
		assert.ErrorIs(t, errOf(delayed.Result()), executor.ErrShutdown)
	})
}

// Guarantee S4.
func TestTheGoroutineIsGoneAfterTermination(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		number := on(t, e, goroutine.Number)
		require.NotNil(t, goroutine.Stack(number))
		require.NoError(t, e.Shutdown(t.Context()))
		synctest.Wait()
		assert.Nil(t, goroutine.Stack(number))
	})
}

// Guarantees S4, P3.
func TestAChainOfListenersCannotHoldTheExecutorOpenAndIsNotLost(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var states journal[executor.State]
		var link func(int, error)
		link = func(n int, _ error) {
			states.add(e.State())
			assert.Equal(t, !e.InLoop(), e.Terminated().IsDone())
			if n < 100 {
				promise.Resolved(e, n+1).OnComplete(link)
			}
		}
		release := occupy(t, e)
		promise.Resolved(e, 1).OnComplete(link)
		e.ShutdownGracefully(0, 0)
		release()
		seen := states.settled()
		require.Len(t, seen, 100)
		assert.Equal(t, executor.Closed, seen[1], "a short chain stays on the executor")
		assert.Equal(t, executor.Terminated, seen[20])
	})
}

// Guarantee P3.
func TestListenersRunOneAtATimeAndInOrderAcrossTermination(t *testing.T) {
	for round := range 40 {
		e := newExecutor(t, executor.Config{})
		var ran []int // unguarded: the race detector sees listeners that overlap
		f, finished := promise.Resolved(e, 0), make(chan struct{})
		for i := range 200 {
			if i == 5*round {
				go e.ShutdownNow()
			}
			f.OnComplete(func(int, error) { ran = append(ran, i) })
		}
		f.OnComplete(func(int, error) { close(finished) })
		<-finished
		require.Equal(t, upTo(200), ran)
	}
}

// Guarantee P3.
func TestListenersOfTerminatedRunWithoutTheExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ran journal[int]
		listen := func(i int) {
			e.Terminated().OnComplete(func(executor.Report, error) {
				assert.False(t, e.InLoop())
				time.Sleep(time.Duration(10 - i))
				ran.add(i)
			})
		}
		listen(0)
		listen(1)
		require.NoError(t, e.Shutdown(t.Context()))
		listen(2)
		pass(27)
		assert.Equal(t, upTo(3), ran.all())
	})
}

// Guarantee E3.
func TestShutdownNowDropsWaitingTasksFailsTheirFuturesAndCountsThem(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		a, release := newCounter(e, executor.ActorConfig{}), occupy(t, e)
		require.NoError(t, e.OnShutdown(log.task("hook")))
		require.NoError(t, e.Execute(log.task("dropped")))
		require.NoError(t, e.AfterTurn(log.task("dropped")))
		require.NoError(t, errOf(e.Schedule(0, log.task("canceled"))))
		submitted, asked := executor.Submit(e, one), executor.Ask(a, read)
		stopped := a.Stop()
		e.Dispatch(log.task("listener"))

		assert.Same(t, e.Terminated(), e.ShutdownNow())
		assert.Equal(t, executor.Closed, e.State())
		release()
		assert.Equal(t, executor.Report{Dropped: 4, CanceledTimers: 1}, terminatesAfter(t, e, 0))
		assert.ErrorIs(t, errOf(submitted.Result()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(asked.Result()), executor.ErrShutdown)
		assert.NoError(t, errOf(stopped.Result()))
		assert.Equal(t, []string{"listener", "hook"}, log.all())
		assert.Zero(t, e.Stats().Pending)
	})
}

// Guarantees E3, S1.
func TestShutdownNowFromATaskCutsShortItsBatchAndAGracefulShutdown(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		release := occupy(t, e)
		e.ShutdownGracefully(time.Hour, time.Hour)
		require.NoError(t, e.Execute(func() {
			e.ShutdownNow()
			log.add("finished")
		}))
		require.NoError(t, e.Execute(log.task("dropped")))
		release()
		assert.Equal(t, executor.Report{Dropped: 1}, terminatesAfter(t, e, 0))
		assert.Equal(t, []string{"finished"}, log.all())
	})
}

// Guarantees P3, P4.
func TestALateListenerCannotWaitForWhatIsQueuedBehindIt(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var errs journal[error]
		a := newCounter(e, executor.ActorConfig{})
		e.Terminated().OnComplete(func(executor.Report, error) { errs.add(failure(a.Stop())) })
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []error{promise.ErrWouldBlock}, errs.settled())
		assert.True(t, a.Stopped().IsDone())
	})
}
