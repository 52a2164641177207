package executor_test

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

var deadlockSeeds = flag.Uint64("deadlock", 40, "how many seeds each stress test of deadlock detection tries")

// A web is actors on several threads that ask each other at random.
type web struct {
	actors    []*counter
	circles   bool // otherwise each asks only those behind it
	deadlocks atomic.Int32
}

// message is for the actor at the given index. It asks others, which do the same, down to the given depth.
func (w *web) message(seed uint64, at, depth int) func(context.Context, *int) (int, error) {
	return func(ctx context.Context, _ *int) (int, error) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := at + 1
		if w.circles {
			first = 0
		}
		ask := func() *promise.Future[int] {
			to := first + random.IntN(len(w.actors)-first)
			return executor.AskAsync(context.Background(), w.actors[to], w.message(random.Uint64(), to, depth-1))
		}
		for i := random.IntN(3); i > 0 && depth > 0 && first < len(w.actors); i-- {
			w.note(w.wait(ctx, random, ask))
		}
		return 0, nil
	}
}

// wait waits for requests in one of the ways that a search can follow.
func (w *web) wait(ctx context.Context, random *rand.Rand, ask func() *promise.Future[int]) error {
	f, e := ask(), w.actors[random.IntN(len(w.actors))].Executor()
	switch random.IntN(6) {
	case 0:
		return errOf(sum(f, ask()).Await(ctx))
	case 1:
		return errOf(executor.Async(ctx, e, f.Await).Await(ctx))
	case 2:
		sc := executor.NewScope(ctx, e, random.IntN(3))
		for _, f := range []*promise.Future[int]{f, ask(), f} {
			sc.Async(func(ctx context.Context) error { return errOf(f.Await(ctx)) })
		}
		return sc.Wait()
	case 3:
		ctx, cancel := context.WithCancel(ctx)
		e.Dispatch(cancel)
		return errOf(f.Await(ctx))
	case 4:
		w.note(errOf(executor.Submit(e, one).Await(ctx)))
	}
	return errOf(f.Await(ctx))
}

func (w *web) note(err error) {
	if errors.Is(err, promise.ErrDeadlock) {
		w.deadlocks.Add(1)
	}
}

// stressWebs runs a web for each seed. Some actors own later ones, and all are stopped while requests are under way.
func stressWebs(t *testing.T, circles bool, check func(seed uint64, deadlocks int32)) {
	t.Helper()
	for seed := range *deadlockSeeds {
		bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
			executors := []*executor.Executor{e, newExecutor(t, executor.Config{}), newExecutor(t, executor.Config{})}
			random, w := rand.New(rand.NewPCG(seed, 1)), &web{circles: circles}
			for i := range 3 + random.IntN(12) {
				w.actors = append(w.actors, newCounter(executors[random.IntN(len(executors))], executor.ActorConfig{}))
				if i > 0 && random.IntN(2) == 0 {
					require.NoError(t, executor.Own(w.actors[random.IntN(i)], w.actors[i], nil))
				}
			}
			var replies []*promise.Future[int]
			for range 30 {
				at := random.IntN(len(w.actors))
				replies = append(replies, executor.AskAsync(t.Context(), w.actors[at], w.message(random.Uint64(), at, 3)))
			}
			value(t, promise.Settled(nil, replies[:random.IntN(len(replies))]...))
			for _, a := range w.actors { // if one hangs, so does the bubble, which fails the test
				value(t, a.Stop())
			}
			value(t, promise.Settled(nil, replies...))
			check(seed, w.deadlocks.Load())
		})
	}
}

// Guarantee A6.
func TestActorsThatAskAtRandomButInNoCircleGetNoDeadlock(t *testing.T) {
	stressWebs(t, false, func(seed uint64, deadlocks int32) { assert.Zero(t, deadlocks, "seed %d", seed) })
}

// Guarantees A6, A8.
func TestActorsThatAskInRandomCirclesNeverHang(t *testing.T) {
	var total int32
	stressWebs(t, true, func(_ uint64, deadlocks int32) { total += deadlocks })
	assert.Positive(t, total)
}
