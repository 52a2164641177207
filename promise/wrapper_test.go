package promise_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var wrappers = map[string]func(*executor.Executor, *future) *future{
	"On":          func(e *executor.Executor, f *future) *future { return f.On(e) },
	"WithContext": func(_ *executor.Executor, f *future) *future { return promise.WithContext(context.Background(), f) },
	"Timeout":     func(e *executor.Executor, f *future) *future { return scheduled.Timeout(e, f, time.Hour) },
	"all three": func(e *executor.Executor, f *future) *future {
		return promise.WithContext(context.Background(), scheduled.Timeout(e, f.On(e), time.Hour)).On(e)
	},
}

type wrapping = func(*executor.Executor, *future) *future

// Guarantee P5.
func TestACancelThatIsTooLateForAFutureIsTooLateForItsWrappers(t *testing.T) {
	forEach(t, wrappers, func(t *testing.T, e *executor.Executor, wrap wrapping) {
		defer hold(t, e)()
		for _, want := range []error{nil, errBoom} {
			p := promise.New[int](e)
			f := wrap(e, p.Future())
			p.Complete(7, want)
			assert.False(t, f.Cancel())
			v, err := f.Result()
			assert.Equal(t, 7, v)
			assert.Equal(t, want, err)
		}
	})
}

// Guarantee P5.
func TestALimitTakesAResultThatIsStillOnItsWayThroughWrappers(t *testing.T) {
	forEach(t, wrappers, func(t *testing.T, e *executor.Executor, wrap wrapping) {
		stuck := start(t, executor.Config{})
		defer hold(t, stuck)()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for name, limit := range map[string]func(*future) (int, error){
			"Timeout":     func(f *future) (int, error) { return scheduled.Timeout(e, f, time.Second).Await(t.Context()) },
			"WithContext": func(f *future) (int, error) { return promise.WithContext(ctx, f).Await(t.Context()) },
			"Await":       func(f *future) (int, error) { return f.Await(ctx) },
		} {
			p := promise.New[int](stuck)
			f := wrap(e, p.Future())
			p.Resolve(7)
			v, err := limit(f)
			assert.NoError(t, err, name)
			assert.Equal(t, 7, v, name)
		}
	})
}

// Guarantee P5.
func TestOfAResolveAndTheCancelOfAWrapperExactlyOneWins(t *testing.T) {
	e := start(t, executor.Config{})
	for name, wrap := range wrappers {
		for range 2000 {
			p := promise.New[int](e)
			f := wrap(e, p.Future())
			var resolved bool
			var producer sync.WaitGroup
			producer.Go(func() { resolved = p.Resolve(7) })
			var canceled bool
			producer.Go(func() { canceled = f.Cancel() })
			producer.Wait()
			require.NotEqual(t, resolved, canceled, name)
			_, err := f.Result()
			require.Equal(t, resolved, err == nil, name)
		}
	}
}
