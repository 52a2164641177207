package group_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

type hookable interface {
	OnShutdown(func()) error
	OnStop(func(context.Context) error) (func(), error)
	Hold() (func(), error)
	ShutdownGracefully(quiet, timeout time.Duration) *promise.Future[executor.Report]
}

func noteStop(t *testing.T, s hookable, events chan<- string, event string) (remove func()) {
	remove, err := s.OnStop(func(context.Context) error {
		events <- event
		return nil
	})
	require.NoError(t, err)
	return remove
}

func threeExecutors(t *testing.T) *group.Group[*executor.Executor] {
	g, err := group.NewExecutors(3, executor.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { <-g.ShutdownNow().Done() })
	return g
}

// Guarantees S2, S8, S11.
func TestAGroupsHooksRunOnceAndItsHoldKeepsThemBack(t *testing.T) {
	perChannel, err := group.NewPerChannel(0, loop.Config{})
	require.NoError(t, err)
	for _, g := range []hookable{threeExecutors(t), perChannel} {
		events := make(chan string, 10)
		noteStop(t, g, events, "earlier")
		noteStop(t, g, events, "removed")()
		noteStop(t, g, events, "later")
		require.NoError(t, g.OnShutdown(func() { events <- "begun" }))
		release, err := g.Hold()
		require.NoError(t, err)

		terminated := g.ShutdownGracefully(0, time.Minute)
		assert.Equal(t, "begun", <-events)
		require.NoError(t, g.OnShutdown(func() { events <- "added late" }))
		assert.Equal(t, "added late", <-events)
		release()
		_, err = terminated.Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"later", "earlier"}, []string{<-events, <-events})
		assert.Empty(t, events)

		assert.ErrorIs(t, g.OnShutdown(func() {}), executor.ErrShutdown)
		remove, err := g.OnStop(func(context.Context) error { return nil })
		assert.ErrorIs(t, err, executor.ErrShutdown)
		remove()
		release, err = g.Hold()
		assert.ErrorIs(t, err, executor.ErrShutdown)
		release()
	}
}

// Guarantees S8, S10, S11.
func TestAMemberThatIsShutDownByItselfTakesNoHookOrHoldOfTheGroupWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, events := threeExecutors(t), make(chan string, 10)
		noteStop(t, g, events, "stopped")
		require.NoError(t, g.OnShutdown(func() { events <- "begun" }))
		require.NoError(t, g.At(0).Shutdown(t.Context()))
		assert.Empty(t, events)

		noteStop(t, g, events, "later")
		_, err := g.Hold()
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err = g.Shutdown(ctx)
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, "1 × hold taken at hooks_test.go")
		_, err = g.Terminated().Await(t.Context())
		assert.ErrorContains(t, err, `"eddy-2": the executors that it shut down with were not quiet`)
		assert.Equal(t, []string{"begun", "later", "stopped"}, []string{<-events, <-events, <-events})
	})
}
