package group_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

// Guarantee G3.
func TestEveryChooserPassesOverAStoppedMember(t *testing.T) {
	for name, c := range map[string]struct {
		chooser group.Chooser
		want    []int
	}{
		"RoundRobin":  {group.RoundRobin, []int{0, 2, 0, 2}},
		"LeastLoaded": {group.LeastLoaded, []int{0, 2, 0, 2}},
		"insistent":   {func(int, func(int) int) func() int { return func() int { return 1 } }, []int{2, 2, 2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newExecutors(t, 3, executor.Config{}, group.WithChooser(c.chooser))
				busyFor(t, g.At(0), time.Second)
				busyFor(t, g.At(2), time.Second)
				require.NoError(t, g.At(1).Shutdown(t.Context()))
				assert.Equal(t, c.want, picks(g, 4))
				assert.Zero(t, testing.AllocsPerRun(100, func() { g.Next() }))
			})
		})
	}
}

func TestNoMemberIsPassedOverOnceAllOrTheGroupHaveStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		require.NoError(t, g.At(1).Shutdown(t.Context()))
		g.ShutdownGracefully(time.Hour, time.Hour)
		assert.Equal(t, []int{0, 1, 0, 1}, picks(g, 4))

		g = newExecutors(t, 2, executor.Config{})
		for _, e := range g.All() {
			require.NoError(t, e.Shutdown(t.Context()))
		}
		assert.Equal(t, []int{0, 1, 0, 1}, picks(g, 4))
		assert.ErrorIs(t, g.Execute(func() {}), executor.ErrShutdown)
	})
}

// A quitter shuts down just as it is given a task.
type quitter struct {
	*executor.Executor
	quits bool
}

func (q quitter) Execute(task func()) error {
	if q.quits {
		q.ShutdownNow()
	}
	return q.Executor.Execute(task)
}

// Guarantee E3.
func TestATaskGoesToAnotherMemberIfItsOwnStopsOnceChosen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.New(2, func(i int) (quitter, error) {
			e, err := plainMember(i)
			return quitter{e, i == 0}, err
		})
		require.NoError(t, err)
		runs := 0
		assert.NoError(t, g.Execute(func() { runs++ }))
		require.NoError(t, g.Shutdown(t.Context()))
		assert.Equal(t, 1, runs)
	})
}

func TestAServerPassesOverAStoppedBossAndWorker(t *testing.T) {
	for _, reusePort := range []bool{false, true} {
		boss, workers := loopsNamed(t, "b", 2), loopsNamed(t, "w", 3)
		require.NoError(t, boss.At(0).Shutdown(t.Context()))
		ln := startServer(t, group.Server{Boss: boss, Workers: workers, ReusePort: reusePort})
		require.NoError(t, workers.At(1).Shutdown(t.Context()))
		assert.Equal(t, []string{"w-0", "w-2", "w-0", "w-2"}, visit(t, ln, 4))
	}
}

func TestAConnectionGoesToAnotherWorkerIfItsOwnStopsOnceChosen(t *testing.T) {
	boss, workers := loopsNamed(t, "b", 1), loopsNamed(t, "w", 2)
	ln, err := boss.Next().ListenWith("tcp", "127.0.0.1:0", loop.ListenConfig{Handler: naming, Worker: func() *loop.Loop {
		defer workers.At(0).ShutdownNow()
		return workers.Next()
	}})
	require.NoError(t, err)
	assert.Equal(t, "w-1", servedBy(t, clientOf(t, ln.Addr())))
}

func TestDialAndRegisterPassOverAStoppedLoop(t *testing.T) {
	ln, g := startServer(t, group.Server{Workers: loopsNamed(t, "w", 1)}), loopsNamed(t, "c", 2)
	defer g.ShutdownNow()
	require.NoError(t, g.At(0).Shutdown(t.Context()))
	_, err := g.Dial(t.Context(), "tcp", ln.Addr().String(), nil, loop.ConnConfig{}).Await(t.Context())
	assert.NoError(t, err)

	c, err := loop.Adopt(clientOf(t, ln.Addr()), nil, loop.ConnConfig{})
	require.NoError(t, err)
	_, err = g.Register(c).Await(t.Context())
	assert.NoError(t, err)
}
