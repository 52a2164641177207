package manual

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func expire(e *executor.Executor, sessions map[string]string, id string) (*scheduled.Timer, error) {
	return e.Schedule(30*time.Minute, func() { delete(sessions, id) })
}

// debounce returns a function to call on e at each change. save runs once the changes have stopped for a second.
func debounce(e *executor.Executor, save func()) (changed func()) {
	var pending *scheduled.Timer
	return func() {
		if pending == nil || !pending.Reschedule(time.Second) {
			pending, _ = e.Schedule(time.Second, save) // A refusal fails the timer's future.
			executor.HoldFor(e, pending.Future())      // A shutdown waits for the save.
		}
	}
}

// logLines must be called in a routine, or on an ordinary goroutine.
func logLines(ctx context.Context, e *executor.Executor, insert func(context.Context, []string) error) error {
	rows, err := executor.NewBatcher(e, executor.BatcherConfig{MaxItems: 500, MaxAge: time.Second}, insert)
	if err != nil {
		return err
	}
	rows.Add(ctx, "first")
	_, err = rows.Add(ctx, "second").Await(ctx) // This is the result of the flush that has it.
	return err
}

func persist(e *executor.Executor, fetch func() *promise.Future[string]) *promise.Future[string] {
	cfg := scheduled.RetryConfig{Attempts: 5, Jitter: 0.5}
	return scheduled.Retry(e, cfg, func(int) *promise.Future[string] {
		return scheduled.Timeout(e, fetch(), time.Second) // This limits each attempt.
	})
}

func TestASessionExpiresOnTime(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	sessions := map[string]string{"1": "ann"}
	_, err := expire(e, sessions, "1")
	require.NoError(t, err)
	s.Advance(29 * time.Minute)
	assert.Len(t, sessions, 1)
	s.Advance(time.Minute)
	assert.Empty(t, sessions)
}

func TestChangesAreSavedOnceEvenAtAShutdown(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	saves := 0
	changed := debounce(e, func() { saves++ })
	for range 3 {
		require.NoError(t, e.Execute(changed))
		s.Advance(time.Second / 2)
	}
	valueOf(t, s, e.ShutdownGracefully(0, time.Minute))
	assert.Equal(t, 1, saves)
}

func TestLinesShareAFlush(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	var batches [][]string
	insert := func(ctx context.Context, rows []string) error { batches = append(batches, rows); return ctx.Err() }
	valueOf(t, s, executor.Async(t.Context(), e, func(ctx context.Context) (int, error) { return 0, logLines(ctx, e, insert) }))
	assert.Equal(t, [][]string{{"first", "second"}}, batches)
}

func TestAnAttemptThatHangsIsMadeAgain(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	delays := []time.Duration{time.Hour, 0}
	reply := persist(e, func() *promise.Future[string] {
		defer func() { delays = delays[1:] }()
		return executor.SubmitAfter(e, delays[0], func() (string, error) { return "page", nil })
	})
	assert.Equal(t, "page", valueOf(t, s, reply))
	assert.Empty(t, delays)
}
