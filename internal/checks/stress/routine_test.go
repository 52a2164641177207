package stress

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A routine is one that does random things on its loop, and keeps its own books.
type routine struct {
	round *round
	loop  *loop.Loop
	rng   *rand.Rand
	depth int // of scopes around it

	starts, deferred atomic.Int32
	returned         atomic.Bool
}

func (r *round) newRoutine(l *loop.Loop, rng *rand.Rand) *routine {
	return &routine{round: r, loop: l, rng: rand.New(rand.NewPCG(rng.Uint64(), 0))}
}

func moment(rng *rand.Rand) time.Duration { return time.Duration(rng.IntN(1500)) * time.Microsecond }

// async starts a routine that runs body, under a context that may end.
func (r *round) async(l *loop.Loop, rng *rand.Rand, body func(*routine, context.Context) error) {
	ctx, cancel := context.Background(), func() {}
	switch rng.IntN(6) {
	case 0:
		ctx, cancel = scheduled.WithTimeout(ctx, pick[scheduled.Scheduler](rng, l, r.loops), moment(rng))
	case 1:
		ctx, cancel = executor.UntilShutdown(ctx, l)
	}
	ro := r.newRoutine(l, rng)
	r.submitted.Add(1)
	f := executor.Async(ctx, l, func(ctx context.Context) (struct{}, error) { return struct{}{}, ro.run(ctx, body) })
	follow(r, promise.Finally(f, func() {
		assert.Equal(r.t, ro.starts.Load(), ro.deferred.Load(), "a future completes after its routine's deferred calls")
		cancel()
	}))
	follow(r, f)
	r.enter("routine results", func() error {
		_, err := f.Result()
		return expect(err != nil || ro.returned.Load(), "a routine succeeded without returning")
	})
}

// run calls body, with deferred calls that must run however it ends.
func (ro *routine) run(ctx context.Context, body func(*routine, context.Context) error) error {
	r := ro.round
	ro.starts.Add(1)
	r.enter("routines", func() error {
		return expect(ro.starts.Load() == 1 && ro.deferred.Load() == 1, "%d starts, and %d deferred calls", ro.starts.Load(), ro.deferred.Load())
	})
	defer func() {
		r.on(ro.loop)
		ro.deferred.Add(1)
	}()
	if ro.rng.IntN(4) == 0 {
		defer func() { ro.resumed(ro.sleep(context.WithoutCancel(ctx))) }()
	}
	r.on(ro.loop)
	err := body(ro, ctx)
	r.misbehave(ro.rng.IntN(20))
	ro.returned.Store(true)
	return err
}

// resumed checks what holds after every wait.
func (ro *routine) resumed(err error) {
	ro.round.on(ro.loop)
	assert.NotErrorIs(ro.round.t, err, promise.ErrWouldBlock)
}

// wander waits for a few things, whatever comes of them.
func (ro *routine) wander(ctx context.Context) error {
	for range ro.rng.IntN(5) {
		ro.resumed(ro.wait(ctx))
	}
	if ro.round.stubborn && ro.rng.IntN(20) == 0 {
		ro.round.forced.Add(1)
		for {
			ro.resumed(executor.WaitDone(context.WithoutCancel(ctx)))
		}
	}
	return ctx.Err()
}

func (ro *routine) wait(ctx context.Context) (err error) {
	r, rng := ro.round, ro.rng
	other := r.loops.At(rng.IntN(r.loops.Len()))
	if rng.IntN(4) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = scheduled.WithTimeout(ctx, other, moment(rng))
		defer cancel()
	}
	switch n := rng.IntN(130); {
	case n >= 100:
		return ro.visitDepot(ctx)
	case n < 25:
		return executor.Yield(ctx)
	case n < 40:
		return ro.sleep(ctx)
	case n < 60:
		dice := rng.IntN(20)
		r.submitted.Add(1)
		var v int
		v, err = executor.Submit(other, func() (int, error) {
			r.misbehave(dice)
			return dice, nil
		}).Await(ctx)
		assert.True(r.t, err != nil || v == dice, "Await gave %d for %d", v, dice)
	case n < 67:
		_, err = executor.Go(ctx, other, func(ctx context.Context) (int, error) { return 0, ctx.Err() }).Await(ctx)
	case n < 77:
		return ro.receive(ctx)
	case n < 82:
		_, err = scheduled.RetryFunc(ctx, other, scheduled.RetryConfig{Delay: 50 * time.Microsecond, Jitter: 0.5},
			func(ctx context.Context) (int, error) { return 0, errors.Join(executor.Yield(ctx), errPlanted) })
	case n < 90 && ro.depth < 2:
		return ro.scope(ctx, other)
	default:
		r.act(rng)
	}
	return err
}

func (ro *routine) sleep(ctx context.Context) error {
	_, err := scheduled.Sleep(ro.loop, moment(ro.rng)).Await(ctx)
	assert.False(ro.round.t, ro.round.patient && ctx.Err() == nil && errors.Is(err, executor.ErrShutdown), "a shutdown did not wait for a routine")
	return err
}

// receive checks that a value is either received or left in its channel.
func (ro *routine) receive(ctx context.Context) error {
	r, ch := ro.round, make(chan int, 1)
	r.later(moment(ro.rng), func() { ch <- 1 })
	v, _, err := executor.Receive(ctx, ch)
	r.enter("receives", func() error {
		return expect(v+len(ch) == 1 && (err == nil) == (v == 1), "received %d and %v, and %d is left", v, err, len(ch))
	})
	return err
}

func (ro *routine) scope(ctx context.Context, on *loop.Loop) error {
	r, limit, size := ro.round, ro.rng.IntN(3), 1+ro.rng.IntN(3)
	var running, returned atomic.Int32
	scope := executor.NewScope(ctx, on, limit)
	for range size {
		child := r.newRoutine(on, ro.rng)
		child.depth = ro.depth + 1
		r.submitted.Add(1)
		scope.Async(func(ctx context.Context) error {
			defer returned.Add(1)
			defer running.Add(-1)
			assert.True(r.t, int(running.Add(1)) <= limit || limit == 0, "a scope is over its limit")
			return child.run(ctx, (*routine).wander)
		})
	}
	scope.Go(func(ctx context.Context) error { return ctx.Err() })
	err := scope.Wait()
	assert.True(r.t, running.Load() == 0 || errors.Is(err, executor.ErrShutdown), "Wait returned %v too early", err)
	assert.True(r.t, err != nil || int(returned.Load()) == size, "a scope succeeded, and skipped a function")
	r.enter("scopes", func() error { return expect(running.Load() == 0, "a scope's function never returned") })
	return err
}
