package executor_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// stopWithJobs shuts down within 100 s, while a job a second ends and is counted with tell, whose error it drops.
func stopWithJobs(e *executor.Executor, jobs int, tell func(func(*int)) error) error {
	spawn(e, func(ctx context.Context) error {
		for range jobs {
			if err := sleep(ctx, e, time.Second); err != nil {
				return err
			}
			_ = tell(increment)
		}
		return nil
	})
	return failure(e.ShutdownGracefully(0, 100*time.Second))
}

// Guarantees A7, S10.
func TestADirectoryTakesTheResultsOfABacklogOrTheShutdownFails(t *testing.T) {
	for jobs, fits := range map[int]bool{40: true, 60: true, 74: true, 90: false} {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			saved := 0
			d, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
				Init: func(context.Context, string, *executor.Actor[int]) (*int, error) { return new(saved), nil },
				Save: func(_ context.Context, _ string, n *int) error { saved = *n; return nil },
			})
			require.NoError(t, err)
			err = stopWithJobs(e, jobs, func(msg func(*int)) error { return d.Tell("ann", msg) })
			assert.Equal(t, fits, saved == jobs, "%d of %d", saved, jobs)
			assert.Equal(t, fits, err == nil, err)
		})
	}
}

// Guarantee S10.
func TestAMessageForAnActorThatWasStoppedHalfwayFailsTheShutdown(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		a := executor.NewActorAsync(e, func(context.Context, *executor.Actor[int]) (*int, error) { return new(0), nil },
			func(context.Context, *int, error) error { return nil }, executor.ActorConfig{Name: "counter"})
		err := stopWithJobs(e, 60, a.Tell)
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, `after actor "counter" had been stopped`)
	})
}
