package executor

import (
	"cmp"
	"context"
	"sync"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/promise"
)

// A Scope runs functions that belong together, and waits for them: it is errgroup for executors. Any goroutine may
// call its methods.
type Scope struct {
	// Fixed at construction.
	service Service
	limit   int
	ctx     context.Context
	cancel  context.CancelCauseFunc

	// Guarded by mu.
	mu      sync.Mutex
	running int
	waiting list.List[func() *promise.Future[struct{}]]
	err     error
	done    *promise.Promise[struct{}] // is resolved when none is running; nil unless Wait is waiting for that
}

// NewScope returns a scope whose functions run on s, no more than limit of them at once. A limit of 0 is none. Their
// context ends with ctx, at the first error, and when [Scope.Wait] returns. If an argument is invalid, nothing
// runs, and Wait returns the cause.
func NewScope(ctx context.Context, s Service, limit int) *Scope {
	sc := &Scope{service: s, limit: limit, err: setting.NotNegative("executor: the scope's limit", limit)}
	switch {
	case s == nil:
		sc.err = errNilService
	case ctx == nil:
		sc.err = errNilContext
	}
	if sc.err != nil {
		ctx = context.Background()
	}
	sc.ctx, sc.cancel = context.WithCancelCause(ctx)
	return sc
}

// Async runs fn as a routine, as [Async] does. It never waits: at the limit, fn is queued. A function that would
// start after the scope has failed is skipped, and so is a queued one whose context has ended.
func (sc *Scope) Async(fn func(context.Context) error) { sc.add(Async[struct{}], fn) }

// Go is like [Scope.Async] for blocking work, which runs as [Go] runs it.
func (sc *Scope) Go(fn func(context.Context) error) { sc.add(Go[struct{}], fn) }

type starter func(context.Context, Service, func(context.Context) (struct{}, error)) *promise.Future[struct{}]

func (sc *Scope) add(start starter, fn func(context.Context) error) {
	run := func() *promise.Future[struct{}] {
		if fn == nil {
			return start(sc.ctx, sc.service, nil)
		}
		return start(sc.ctx, sc.service, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	}
	sc.mu.Lock()
	now := sc.err == nil && (sc.limit == 0 || sc.running < sc.limit)
	if now {
		sc.running++
	} else if sc.err == nil {
		sc.waiting.Push(&list.Node[func() *promise.Future[struct{}]]{Value: run})
	}
	sc.mu.Unlock()
	if now {
		run().OnComplete(sc.returned)
	}
}

// returned passes the place of a function to the next that is queued.
func (sc *Scope) returned(_ struct{}, err error) {
	sc.mu.Lock()
	next := sc.waiting.Front()
	if next != nil {
		err = cmp.Or(err, sc.ctx.Err()) // so that to skip it is not taken for success
	}
	if sc.err = cmp.Or(sc.err, err); sc.err != nil {
		sc.cancel(sc.err)
		next, sc.waiting = nil, list.List[func() *promise.Future[struct{}]]{}
	}
	if next != nil {
		sc.waiting.Remove(next)
	} else if sc.running--; sc.running == 0 && sc.done != nil {
		sc.done.Resolve(struct{}{})
		sc.done = nil
	}
	sc.mu.Unlock()
	if next != nil {
		next.Value().OnComplete(sc.returned)
	}
}

// Wait returns the first error, once every function has returned. A panic is such an error, and so is a refusal.
// Wait suspends a routine and blocks a goroutine. In any other callback it returns [promise.ErrWouldBlock] unless all
// have returned.
func (sc *Scope) Wait() error {
	sc.mu.Lock()
	if sc.running > 0 && sc.done == nil {
		sc.done = promise.New[struct{}](nil)
	}
	done := sc.done
	sc.mu.Unlock()
	if done != nil {
		if _, err := done.Future().Await(context.Background()); err != nil {
			return err
		}
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.cancel(sc.err)
	return sc.err
}
