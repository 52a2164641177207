package executor_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

// Guarantee A12.
func TestAKeyInUseIsSavedThoughItFallsDueJustAsItIsFoundIdle(t *testing.T) {
	withShelf(t, func(t *testing.T, _ *executor.Executor, s *shelf, _ *logbook) {
		d := s.directory(t, executor.DirectoryConfig[int]{
			SaveEvery: 9 * time.Second, IdleTimeout: 8 * time.Second, InUse: func(*int) bool { return true },
		})
		require.NoError(t, d.Tell("k", increment))
		pass(time.Hour)
		assert.Equal(t, []string{"k=1 not stopping at 9s"}, s.saves)
	})
}

// Guarantees A7, A12.
func TestAKeyThatHasPanickedIsSavedWithinSaveEveryOfTheEndOfAnOutage(t *testing.T) {
	withShelf(t, func(t *testing.T, _ *executor.Executor, s *shelf, _ *logbook) {
		d := s.directory(t, executor.DirectoryConfig[int]{SaveEvery: time.Second})
		require.NoError(t, d.Tell("k", increment))
		pass(0)
		s.set(t, true)
		require.NoError(t, d.Tell("k", func(*int) { panic("a bad message") }))
		pass(time.Minute)
		s.set(t, false)
		pass(2 * time.Second)
		assert.Equal(t, 1, on(t, s.e, func() int { return s.values["k"] }))
	})
}

// Guarantee A7.
func TestABacklogOnOneMemberDoesNotUseUpTheTimeOfALateKeyOnAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(2, executor.Config{Logger: new(logbook).logger()})
		require.NoError(t, err)
		d, err := executor.NewDirectory(g, executor.DirectoryConfig[int]{
			Init: func(context.Context, string, *counter) (*int, error) { return new(int), nil },
			Save: func(ctx context.Context, _ string, _ *int) error {
				return doze(ctx, executor.Current(), 10*time.Second)
			},
		})
		require.NoError(t, err)
		late := "late"
		for i := 0; g.Index(late) == g.Index("busy"); i++ {
			late = "late" + strconv.Itoa(i)
		}
		for range 44 {
			require.NoError(t, d.TellAsync(bg, "busy", func(ctx context.Context, _ *int) error { return doze(ctx, executor.Current(), time.Second) }))
		}
		terminated := g.ShutdownGracefully(0, time.Minute)
		pass(31 * time.Second)
		value(t, executor.AskKey(d, late, func(n *int) (int, error) { *n++; return *n, nil }))
		_, err = terminated.Await(bg)
		assert.NoError(t, err)
	})
}
