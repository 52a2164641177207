package executor_test

import (
	"context"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func dumpOf(t *testing.T, s executor.Service) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, executor.Dump(&text, s))
	return text.String()
}

func waitForEver(ctx context.Context) error { return executor.WaitDone(ctx) }

func TestADumpShowsTheAgeOfTheWaitAndNotOfTheRoutine(t *testing.T) {
	for _, threshold := range []time.Duration{0, -1} {
		bubble(t, executor.Config{StallThreshold: threshold}, func(t *testing.T, e *executor.Executor) {
			wakes := 0
			executor.Spawn(t.Context(), e, func(ctx context.Context) error {
				for doze(ctx, e, 300*time.Millisecond) == nil {
					wakes++
				}
				return nil
			})
			pass(time.Minute + 100*time.Millisecond)
			assert.Regexp(t, `1 × executor_test\.doze \(actor_async_test\.go:\d+\) < .*, for up to 100ms\n`, dumpOf(t, e))
			assert.Equal(t, 200, on(t, e, func() int { return wakes }), "a dump wakes nobody")
		})
	}
}

func TestADumpShowsEachKindOfWork(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		ctx := t.Context()
		release, err := e.Hold()
		require.NoError(t, err)
		defer release()
		executor.Go(ctx, e, func(ctx context.Context) (int, error) { return 0, waitForEver(ctx) })
		jobs, err := executor.NewQueue[string](e, 4)
		require.NoError(t, err)
		executor.Async(ctx, e, jobs.Take)
		rows, err := executor.NewBatcher(e, executor.BatcherConfig{Name: "rows", MaxItems: 2}, func(ctx context.Context, _ []int) error { return waitForEver(ctx) })
		require.NoError(t, err)
		for i := range 5 {
			rows.Add(ctx, i)
		}
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			Name: "users", MaxLive: 1, Init: func(context.Context, string, *counter) (*int, error) { return new(int), nil },
		})
		require.NoError(t, err)
		for _, key := range []string{"a", "b"} {
			executor.AskKeyAsync(ctx, d, key, slowly(e, time.Hour))
		}
		pass(time.Second)
		text := dumpOf(t, e)
		for _, want := range []string{
			`holds:\n +1 × hold taken at dump_test.go:\d+, for up to 1s`,
			`functions:\n +1 × function \S+TestADumpShowsEachKindOfWork\S+, for up to 1s`,
			`queue of string with 0 of 4 places taken, 0 waiting to put and 1 to take`,
			`batcher "rows" with 5 items, of which 3 wait for a flush; 1 flushes are under way`,
			`directory "users" with 1 live keys, 0 that could not be saved and 1 that wait for a place`,
		} {
			assert.Regexp(t, want, text)
		}
	})
}

func TestADumpIsBoundedAndNoKeyCanForgeALine(t *testing.T) {
	bubble(t, executor.Config{Name: "a\nb", Logger: new(logbook).logger()}, func(t *testing.T, e *executor.Executor) {
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			Init: func(context.Context, string, *counter) (*int, error) { return new(int), nil },
		})
		require.NoError(t, err)
		for i := range 100 {
			key := strconv.Itoa(i) + "\r\nexecutor forged\u2028" + strings.Repeat("x", 5000)
			for range i + 2 {
				executor.AskKeyAsync(t.Context(), d, key, slowly(e, time.Hour))
			}
			pass(time.Second)
		}
		text := dumpOf(t, e)
		assert.Less(t, len(text), 8000)
		assert.NotRegexp(t, "(?m)^(executor forged|b)|[\r\u2028]", text)
		assert.Contains(t, text, `100 messages wait for actor "99\r\n`, "the deepest")
		assert.Regexp(t, `1 messages wait for actor "0\\r.*busy for 1m40s`, text, "the oldest")
		assert.Contains(t, text, "and 80 more lines")
	})
}

func TestADumpOfAGroupAnswersThoughItsMembersAreStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(3, executor.Config{Logger: new(logbook).logger()})
		require.NoError(t, err)
		for range 2 {
			require.NoError(t, g.Execute(stuckForAnHour))
		}
		start := time.Now()
		text := dumpOf(t, g)
		assert.Less(t, time.Since(start), time.Second)
		assert.Equal(t, 2, strings.Count(text, "executor_test.stuckForAnHour("), text)
		assert.Contains(t, text, `executor "eddy-2": NotStarted`)
		require.NoError(t, g.Shutdown(bg))
		assert.Equal(t, 3, strings.Count(dumpOf(t, g), "Terminated"))
	})
}

func TestARoutineOrACallbackCanDumpItsOwnExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		executor.Spawn(t.Context(), e, waitForEver)
		assert.Contains(t, value(t, executor.Async(bg, e, func(context.Context) (string, error) { return dumpOf(t, e), nil })), "waitForEver")
		assert.Contains(t, on(t, e, func() string { return dumpOf(t, e) }), "waitForEver")
		assert.ErrorContains(t, executor.Dump(nil, e), "writer is nil")
		assert.ErrorContains(t, executor.Dump(io.Discard, nil), "service is nil")
	})
}
