package manual

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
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
