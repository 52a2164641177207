package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/promise"
)

// PoolConfig configures a [Pool]. The zero value is valid.
type PoolConfig struct {
	// MaxRunning is how many functions run at once. It defaults to 64.
	MaxRunning int

	// MaxWaiting is how many more may wait for their turn. If it is zero, there is no limit.
	MaxWaiting int
}

// A Pool bounds the blocking work started with [GoIn]. It keeps no goroutines of its own, so there is nothing to
// shut down, and any number of executors may share one.
type Pool struct {
	cfg PoolConfig

	mu      sync.Mutex
	running int
	waiting int
	queue   list.List[func() (started bool)]
}

// NewPool returns a pool.
func NewPool(cfg PoolConfig) (*Pool, error) {
	if err := cmp.Or(setting.NotNegative("executor: PoolConfig.MaxRunning", cfg.MaxRunning),
		setting.NotNegative("executor: PoolConfig.MaxWaiting", cfg.MaxWaiting)); err != nil {
		return nil, err
	}
	cfg.MaxRunning = cmp.Or(cfg.MaxRunning, 64)
	return &Pool{cfg: cfg}, nil
}

// Load returns how many functions are running, and how many are waiting.
func (p *Pool) Load() (running, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running, p.waiting
}

// GoIn is like [Go], but fn first waits its turn in pool, without blocking the caller. If too many are waiting
// already, the future fails with [ErrQueueFull]. While fn waits, canceling the future or ctx removes it from the
// pool, and it never runs.
func GoIn[T any](ctx context.Context, s Service, pool *Pool, fn func(context.Context) (T, error)) *promise.Future[T] {
	b, f := newBlocking(ctx, s, fn)
	switch {
	case b == nil:
		return f
	case pool == nil || pool.cfg.MaxRunning == 0:
		b.fail(errors.New("executor: pool is nil, or was not made by NewPool"))
		return f
	}

	// A pool may outlive a simulated host, whose crash must then give back the slot or the place.
	var hasSlot atomic.Bool
	var forget func()
	release := func() {
		if forget(); hasSlot.Swap(false) {
			pool.next()
		}
	}
	place := &list.Node[func() bool]{Value: func() bool {
		if b.e.State() >= Closed { // it is about to be abandoned, as the one whose place this was has been
			return false
		}
		if err := b.ctx.Err(); err != nil {
			b.fail(err)
		}
		hasSlot.Store(true)
		return b.start(release) || !hasSlot.Swap(false)
	}}
	forget = seam.OnCrash(b.e.seams.Host, func() {
		pool.leave(place)
		release()
	})
	giveUp := func() {
		if pool.leave(place) {
			b.fail(b.ctx.Err())
		}
	}
	b.promise.OnCancel(func() {
		pool.leave(place)
		b.fail(promise.ErrCanceled)
	})
	switch waits, err := pool.join(place); {
	case err != nil:
		b.fail(err)
	case waits:
		b.e.seams.Host.AfterDone(b.ctx, giveUp) // b.ctx always ends, at the latest when fn returns
	case !place.Value():
		pool.next()
	}
	return f
}

// join takes a running slot, or else a place in the queue.
func (p *Pool) join(place *list.Node[func() bool]) (waits bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.running < p.cfg.MaxRunning:
		p.running++
		return false, nil
	case p.cfg.MaxWaiting > 0 && p.waiting >= p.cfg.MaxWaiting:
		return false, fmt.Errorf("%w: the pool has PoolConfig.MaxWaiting (%d) functions waiting", ErrQueueFull, p.waiting)
	}
	p.waiting++
	p.queue.Push(place)
	return true, nil
}

// leave gives up a place in the queue, and reports whether it was still there.
func (p *Pool) leave(place *list.Node[func() bool]) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := p.queue.Remove(place)
	if left {
		p.waiting--
	}
	return left
}

// next passes a running slot to the first in the queue that still wants it, or frees it.
func (p *Pool) next() {
	for {
		p.mu.Lock()
		place := p.queue.Front()
		if place == nil {
			p.running--
			p.mu.Unlock()
			return
		}
		p.queue.Remove(place)
		p.waiting--
		p.mu.Unlock()
		if place.Value() {
			return
		}
	}
}
