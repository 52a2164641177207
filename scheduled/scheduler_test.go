package scheduled_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var errRefused = errors.New("refused")

// A rationed scheduler passes on some timers, and then gives its own answer.
type rationed struct {
	scheduled.Scheduler
	left  int
	timer *scheduled.Timer
	err   error
}

func (s *rationed) Schedule(delay time.Duration, task func()) (*scheduled.Timer, error) {
	if s.left--; s.left < 0 {
		return s.timer, s.err
	}
	return s.Scheduler.Schedule(delay, task)
}

// A recorder has all the methods of a group, and a Schedule of its own.
type recorder struct {
	*group.Group[*executor.Executor]
	delays times
}

func (s *recorder) Schedule(delay time.Duration, task func()) (*scheduled.Timer, error) {
	s.delays = append(s.delays, delay)
	return s.Group.Schedule(delay, task)
}

func TestRetryWaitsThroughTheUsersSchedulerAndStartsOnOneExecutor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(3, executor.Config{})
		require.NoError(t, err)
		s := &recorder{Group: g}
		_, err = scheduled.Retry(s, scheduled.RetryConfig{Delay: 10}, func(int) *promise.Future[int] {
			assert.True(t, g.At(0).InLoop())
			return promise.Rejected[int](nil, errBoom)
		}).Await(t.Context())
		assert.ErrorIs(t, err, errBoom)
		assert.Equal(t, times{0, 10, 20}, s.delays)
		assert.NoError(t, g.Shutdown(t.Context()))
	})
}

// Guarantee G3.
func TestRetryTakesOneTurnOfAGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(4, executor.Config{})
		require.NoError(t, err)
		<-scheduled.Retry(g, scheduled.RetryConfig{}, func(int) *promise.Future[int] { return promise.Rejected[int](nil, errBoom) }).Done()
		assert.Same(t, g.At(1), g.Next())
		assert.NoError(t, g.Shutdown(t.Context()))
	})
}

func TestARefusalByTheUsersSchedulerFailsTheFuture(t *testing.T) {
	for name, c := range map[string]struct {
		timer *scheduled.Timer
		err   error
		want  string
	}{
		"nil timer":  {nil, errRefused, "refused"},
		"zero timer": {new(scheduled.Timer), errRefused, "refused"},
		"nothing":    {nil, nil, "neither a timer nor an error"},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				after := func(n int) scheduled.Scheduler { return &rationed{r, n, c.timer, c.err} }
				assert.ErrorContains(t, errOf(scheduled.Sleep(after(0), 1)), c.want)

				input := promise.New[int](r).Future()
				assert.ErrorContains(t, errOf(scheduled.Timeout(after(0), input, 1)), c.want)
				assert.ErrorIs(t, errOf(input), promise.ErrCanceled)

				assert.ErrorContains(t, errOf(scheduled.Retry(after(0), scheduled.RetryConfig{}, r.failing(errBoom))), c.want)
				assert.Empty(t, take(r, &r.marks))
				err := errOf(scheduled.Retry(after(1), scheduled.RetryConfig{}, r.failing(errBoom)))
				assert.ErrorContains(t, err, c.want)
				assert.ErrorIs(t, err, errBoom)
			})
		})
	}
}
