package executor_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// Guarantee R2.
func TestYieldLetsWhatIsQueuedRunFirst(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		self := promise.New[*promise.Future[struct{}]](e)
		f := spawn(e, func(ctx context.Context) error {
			f, err := self.Future().Await(ctx)
			assert.NoError(t, err)
			assert.NoError(t, e.Execute(log.task("task")))
			assert.NoError(t, executor.Yield(ctx))
			log.add("routine")

			f.Cancel() // which queues a wake-up ahead of the task
			assert.NoError(t, e.Execute(log.task("task")))
			defer log.add("routine")
			return executor.Yield(ctx)
		})
		self.Resolve(f)
		assert.ErrorIs(t, failure(f), promise.ErrCanceled)
		assert.Equal(t, []string{"task", "routine", "task", "routine"}, log.all())
		assert.NoError(t, executor.Yield(t.Context()), "on a goroutine")
	})
}

// Guarantee E6.
func TestARoutineThatAlwaysYieldsStarvesNeitherTimersNorShutdown(t *testing.T) {
	e := newExecutor(t, executor.Config{Logger: silent})
	f := spawn(e, func(ctx context.Context) (err error) {
		for err == nil {
			err = executor.Yield(ctx)
		}
		return err
	})
	value(t, spawn(e, func(ctx context.Context) error { return sleep(ctx, e, time.Millisecond) }))
	assert.Equal(t, executor.Report{TimedOut: true, Abandoned: 1}, reportOf(t, e.ShutdownGracefully(0, time.Millisecond)))
	assert.Error(t, errOf(f.Result()))
}

// Guarantee R2.
func TestReceiveSuspendsUntilAValueACloseOrItsContextsEnd(t *testing.T) {
	lockedOrNot(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		ch := make(chan int)
		receive := func(ctx context.Context) (got []int, err error) {
			limited, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, _, err = executor.Receive(limited, ch)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			for {
				v, ok, err := executor.Receive(ctx, ch)
				if !ok {
					return got, err
				}
				got = append(got, v)
			}
		}
		for _, start := range []func(context.Context, executor.Service, func(context.Context) ([]int, error)) *promise.Future[[]int]{
			executor.Async[[]int], executor.Go[[]int],
		} {
			ch = make(chan int)
			f := start(t.Context(), e, receive)
			pass(time.Minute)
			for i := range 3 {
				require.True(t, on(t, e, e.InLoop))
				ch <- i
			}
			close(ch)
			assert.Equal(t, upTo(3), value(t, f))
		}
	})
}

func TestReceiveLosesNoValueToAContextThatEndsAsItArrives(t *testing.T) {
	const values = 500
	e, ch := newExecutor(t, executor.Config{}), make(chan int)
	f := executor.Async(t.Context(), e, func(ctx context.Context) (got []int, _ error) {
		for {
			racing, cancel := context.WithCancel(ctx)
			go cancel()
			switch v, ok, err := executor.Receive(racing, ch); {
			case ok:
				got = append(got, v)
			case err == nil:
				return got, nil
			}
		}
	})
	for i := range values {
		ch <- i
	}
	close(ch)
	assert.Equal(t, upTo(values), value(t, f))
}
