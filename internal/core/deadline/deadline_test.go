package deadline_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/core/deadline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var now = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type key struct{}

// A started is a context whose timer and watch the test plays.
type started struct {
	*deadline.Context
	cancel                   context.CancelFunc
	parentEnded              func()
	timerStops, watcherStops int
}

func start(parent context.Context, d time.Duration) *started {
	s := &started{Context: deadline.New(parent, now, d)}
	s.cancel = s.Start(func() bool { s.timerStops++; return true }, func(_ context.Context, fn func()) func() bool {
		s.parentEnded = fn
		return func() bool { s.watcherStops++; return true }
	})
	return s
}

func isDone(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	default:
		return false
	}
}

func TestTheDeadlineIsTheEarlierOfItsOwnAndTheParents(t *testing.T) {
	parent := start(t.Context(), time.Minute)
	for d, want := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: time.Minute} {
		at, ok := start(parent, d).Deadline()
		assert.True(t, ok)
		assert.Equal(t, now.Add(want), at)
	}
}

func TestDescendantsEndWithinTheCallAndForTheSameReason(t *testing.T) {
	c := start(context.WithValue(t.Context(), key{}, 1), time.Second)
	child, cancel := context.WithCancel(c)
	defer cancel()
	behindValue, cancel := context.WithCancel(context.WithValue(c, key{}, 2))
	defer cancel()
	require.NoError(t, c.Err())
	require.False(t, isDone(c))

	c.Expire()
	late, cancel := context.WithCancel(c)
	defer cancel()
	for _, ctx := range []context.Context{behindValue, child, late, c} {
		assert.True(t, isDone(ctx))
		assert.Equal(t, context.DeadlineExceeded, ctx.Err())
	}
	assert.Equal(t, 1, child.Value(key{}))
}

func TestTheFirstReasonStaysAndEverythingIsStoppedOnce(t *testing.T) {
	parent, cancelParent := context.WithCancelCause(t.Context())
	c := start(parent, time.Second)
	c.Expire()
	c.cancel()
	cancelParent(errors.New("later"))
	assert.Equal(t, context.DeadlineExceeded, c.Err())
	assert.Equal(t, context.DeadlineExceeded, context.Cause(c))
	assert.Equal(t, []int{1, 1}, []int{c.timerStops, c.watcherStops})
}

func TestAParentThatHasEndedGivesTheReason(t *testing.T) {
	for name, notice := range map[string]func(*started){
		"by the watch": func(c *started) { c.parentEnded() },
		"by Err":       func(c *started) { _ = c.Err() },
		"by the timer": func(c *started) { c.Expire() },
	} {
		cause := errors.New("the cause")
		parent, cancelParent := context.WithCancelCause(t.Context())
		c := start(parent, time.Second)
		cancelParent(cause)
		notice(c)
		assert.True(t, isDone(c), name)
		assert.Equal(t, context.Canceled, c.Err(), name)
		assert.Equal(t, cause, context.Cause(c), name)
	}
}

func TestOneThatHasEndedBeforeItStartsStopsItsTimer(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want, c := range map[error]*started{context.DeadlineExceeded: start(t.Context(), 0), context.Canceled: start(ended, 0)} {
		assert.True(t, isDone(c))
		assert.Equal(t, 1, c.timerStops)
		assert.Equal(t, want, c.Err())
	}
}

func TestAParentThatCannotEndIsNotWatched(t *testing.T) {
	assert.Nil(t, start(context.Background(), time.Second).parentEnded)
}

func TestEachOfSeveralCallersFindsItEnded(t *testing.T) {
	for range 200 {
		c := start(t.Context(), time.Second)
		var callers sync.WaitGroup
		for _, end := range []func(){c.Expire, c.cancel} {
			callers.Go(func() {
				end()
				assert.Error(t, c.Err())
			})
		}
		callers.Wait()
		require.Equal(t, 1, c.timerStops)
	}
}
