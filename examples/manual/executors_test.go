package manual

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func countToThree(e *executor.Executor) *promise.Future[int] {
	hits := 0 // Only e touches it, so it needs no lock.
	for range 3 {
		if err := e.Execute(func() { hits++ }); err != nil {
			return promise.Rejected[int](e, err)
		}
	}
	return executor.Submit(e, func() (int, error) { return hits, nil })
}

func load(ctx context.Context, e *executor.Executor, name string, cache map[string][]byte) {
	read := func(context.Context) ([]byte, error) { return os.ReadFile(name) }
	executor.Go(ctx, e, read).OnComplete(func(text []byte, err error) {
		if err == nil {
			cache[name] = text // This is back on e.
		}
	})
}

func runHere(task func()) (executor.Report, error) {
	e, err := executor.New(executor.Config{Manual: true})
	if err != nil {
		return executor.Report{}, err
	}
	executor.Submit(e, func() (bool, error) { task(); return true, nil }).OnComplete(func(bool, error) {
		e.ShutdownGracefully(0, time.Minute)
	})
	return e.Run()
}

type shard struct {
	*executor.Executor
	visits map[string]int // Only this executor touches it.
}

func newShards() (*group.Group[shard], error) {
	return group.New(4, func(int) (shard, error) {
		e, err := executor.New(executor.Config{})
		return shard{e, map[string]int{}}, err
	}, group.WithChooser(group.LeastLoaded))
}

func TestTasksRunBeforeTheSubmitThatFollows(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	assert.Equal(t, 3, valueOf(t, s, countToThree(e)))
}

func TestLoadCachesOnlyWhatItCouldRead(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	cache := map[string][]byte{}
	load(t.Context(), e, "doc.go", cache)
	load(t.Context(), e, "missing", cache)
	s.RunUntilIdle()
	assert.Len(t, cache, 1)
	assert.Contains(t, string(cache["doc.go"]), "package manual")
}

func TestRunReturnsAfterTheTask(t *testing.T) {
	ran := false
	report, err := runHere(func() { ran = true })
	require.NoError(t, err)
	assert.True(t, ran)
	assert.Zero(t, report)
}

func TestAShardHasItsOwnState(t *testing.T) {
	g, err := newShards()
	require.NoError(t, err)
	owner := g.At(g.Index("ann"))
	require.NoError(t, owner.Execute(func() { owner.visits["ann"]++ }))
	require.NoError(t, g.Shutdown(t.Context()))
	assert.Equal(t, map[string]int{"ann": 1}, owner.visits)
}
