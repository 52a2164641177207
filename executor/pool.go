package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/eddy/eddy/internal/core/cause"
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

	mu   sync.Mutex
	line *line[func() (started bool)]
}

type poolPlace = place[func() (started bool)]

// NewPool returns a pool.
func NewPool(cfg PoolConfig) (*Pool, error) {
	if err := cmp.Or(setting.NotNegative("executor: PoolConfig.MaxRunning", cfg.MaxRunning),
		setting.NotNegative("executor: PoolConfig.MaxWaiting", cfg.MaxWaiting)); err != nil {
		return nil, err
	}
	cfg.MaxRunning = cmp.Or(cfg.MaxRunning, 64)
	return &Pool{cfg: cfg, line: &line[func() bool]{size: cfg.MaxRunning}}, nil
}

// Load returns how many functions are running, and how many are waiting.
func (p *Pool) Load() (running, waiting int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line == nil { // it was not made by NewPool
		return 0, 0
	}
	return p.line.used, len(p.line.waiting)
}

// GoIn is like [Go], but fn first waits its turn in pool, without blocking the caller. If too many are waiting
// already, the future fails with [ErrQueueFull]. While fn waits, canceling the future or ctx removes it from the
// pool, and it never runs.
func GoIn[T any](ctx context.Context, s Service, pool *Pool, fn func(context.Context) (T, error)) *promise.Future[T] {
	b, f := newBlocking(ctx, s, fn, nil)
	switch {
	case b == nil:
		return f
	case pool == nil || pool.cfg.MaxRunning == 0:
		b.fail(errors.New("executor: pool is nil, or was not made by NewPool"))
		return f
	}

	turn := &poolPlace{n: 1}
	forget := seam.OnCrash(b.e.seams.Host, func() { pool.leave(turn) }) // a pool may outlive a simulated host
	turn.waiter = func() bool {
		if err := cause.Of(b.ctx); err != nil {
			b.fail(err)
		}
		// A closed executor is about to abandon it, as it has the one whose place this was.
		return b.e.State() < Closed && b.start(func() {
			forget()
			pool.leave(turn)
		})
	}
	b.promise.OnCancel(func() {
		pool.leave(turn)
		b.fail(promise.ErrCanceled)
	})
	switch waits, err := pool.join(turn); {
	case err != nil:
		b.fail(err)
	case waits:
		b.e.seams.Host.AfterDone(b.ctx, func() { // b.ctx always ends, at the latest when fn returns
			if pool.giveUp(turn) {
				b.fail(cause.Of(b.ctx))
			}
		})
	case !turn.waiter():
		pool.leave(turn)
	}
	return f
}

// join takes a running slot, or else a place in the line.
func (p *Pool) join(turn *poolPlace) (waits bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	turn.granted = p.line.take(1, 0)
	switch waiting := len(p.line.waiting); {
	case turn.granted:
		return false, nil
	case p.cfg.MaxWaiting > 0 && waiting >= p.cfg.MaxWaiting:
		return false, fmt.Errorf("%w: the pool has PoolConfig.MaxWaiting (%d) functions waiting", ErrQueueFull, waiting)
	}
	p.line.join(turn)
	return true, nil
}

// giveUp takes turn out of the line, and reports whether it was still waiting.
func (p *Pool) giveUp(turn *poolPlace) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !turn.granted && p.line.leave(turn)
}

// leave gives up a place or a slot. A slot goes to the first in the line that still wants it.
func (p *Pool) leave(turn *poolPlace) {
	for turn != nil {
		p.mu.Lock()
		p.line.leave(turn)
		turn = p.line.next()
		p.mu.Unlock()
		if turn != nil && turn.waiter() {
			return
		}
	}
}
