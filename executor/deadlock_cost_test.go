package executor_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// A gate is a promise that counts the searches that reach it.
type gate struct {
	*promise.Promise[int]
	visits  atomic.Int32
	visited func() // or nil
}

func newGate() *gate {
	g := &gate{Promise: promise.New[int](nil)}
	*waits.SourceOf(g.Future()) = g
	return g
}

func (g *gate) WaitsFor(*waits.Search) waits.Node {
	g.visits.Add(1)
	if g.visited != nil {
		g.visited()
	}
	return nil
}

// waiter has a new actor await f.
func waiter(t *testing.T, e *executor.Executor, f *promise.Future[int]) *promise.Future[int] {
	t.Helper()
	return executor.AskAsync(t.Context(), newCounter(e, executor.ActorConfig{}), awaiting(func(context.Context) *promise.Future[int] { return f }))
}

func sum(fs ...*promise.Future[int]) *promise.Future[int] {
	return promise.Map(promise.All(nil, fs...), func(values []int) (total int, _ error) {
		for _, v := range values {
			total += v
		}
		return total, nil
	})
}

// Guarantee A6.
func TestACircleIsSeenHoweverLongOrWideTheWay(t *testing.T) {
	const size = 100_000
	for name, hide := range map[string]func(own *promise.Future[int]) *promise.Future[int]{
		"long": func(f *promise.Future[int]) *promise.Future[int] {
			for range size {
				f = promise.Map(f, func(n int) (int, error) { return n, nil })
			}
			return f
		},
		"wide": func(own *promise.Future[int]) *promise.Future[int] {
			var others []*promise.Future[int]
			for range size {
				others = append(others, promise.New[int](nil).Future())
			}
			return sum(append(others, own)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				a := newCounter(e, executor.ActorConfig{})
				value(t, executor.AskAsync(t.Context(), a, func(ctx context.Context, _ *int) (int, error) {
					f := hide(executor.Ask(a, read))
					var before, after runtime.MemStats
					runtime.ReadMemStats(&before)
					assert.ErrorIs(t, errOf(f.Await(ctx)), promise.ErrDeadlock)
					runtime.ReadMemStats(&after)
					assert.Less(t, after.StackInuse, before.StackInuse+1<<20)
					return 0, nil
				}))
			})
		})
	}
}

// Guarantee A6.
func TestASearchVisitsANodeOnceHoweverManyWaysLeadToIt(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		g := newGate()
		f := g.Future()
		for range 20 {
			f = sum(f, f)
		}
		result := waiter(t, e, f)
		synctest.Wait()
		assert.EqualValues(t, 1, g.visits.Load())
		g.Resolve(1)
		assert.Equal(t, 1<<20, value(t, result))
	})
}

// Guarantee A6.
func TestAChainOfAwaitingActorsIsNotSearchedAgainForEachLink(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		g := newGate()
		last := g.Future()
		for range 500 {
			last = waiter(t, e, sum(last))
			synctest.Wait()
		}
		assert.EqualValues(t, 2, g.visits.Load(), "by the first actor, and the second")
		g.Resolve(7)
		assert.Equal(t, 7, value(t, last))
	})
}

// Guarantee A6.
func TestAScopeIsNotSearchedAgainForEachRequestToItsActor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		const requests = 50
		busy, g := newCounter(e, executor.ActorConfig{}), newGate()
		executor.AskAsync(t.Context(), busy, func(ctx context.Context, _ *int) (int, error) {
			sc := executor.NewScope(ctx, e, 0)
			sc.Async(func(ctx context.Context) error { return errOf(g.Future().Await(ctx)) })
			for i := range requests { // between any two requests, one ends and the others sleep again
				sc.Async(func(ctx context.Context) error {
					for range i {
						assert.NoError(t, doze(ctx, e, time.Second))
					}
					return nil
				})
			}
			return 0, sc.Wait()
		})
		synctest.Wait()
		before := g.visits.Load()
		var replies []*promise.Future[int]
		for range requests {
			replies = append(replies, executor.AskAsync(t.Context(), newCounter(e, executor.ActorConfig{}), asking(busy)))
			pass(time.Second)
		}
		assert.Equal(t, before, g.visits.Load())
		g.Resolve(0)
		value(t, sum(replies...))
	})
}
