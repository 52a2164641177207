package executor

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/waits"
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
	mu       sync.Mutex
	running  int
	waiting  list.List[func()]
	routines list.List[waits.Node] // of those that are running
	awaited  bool                  // a search for a deadlock has reached it, so its routines have to search too
	err      error
	done     *promise.Promise[struct{}] // is resolved when none is running; nil unless Wait is waiting for that
}

// NewScope returns a scope whose functions run on s, no more than limit of them at once. If limit is 0, there is no
// limit. Their context ends with ctx, at the first error, and when [Scope.Wait] returns. If an argument is invalid,
// nothing runs, and Wait returns the cause.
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
func (sc *Scope) Async(fn func(context.Context) error) { sc.add(sc.startRoutine, fn) }

// Go is like [Scope.Async] for blocking work, which runs as [Go] runs it.
func (sc *Scope) Go(fn func(context.Context) error) { sc.add(sc.startBlocking, fn) }

// A job is a function of a scope, in the form that Async and Go take.
type job = func(context.Context) (struct{}, error)

func (sc *Scope) startRoutine(fn job) {
	a := newAsync(sc.ctx, sc.service.NextExecutor(), fn)
	node := &list.Node[waits.Node]{Value: &a.routine}
	sc.mu.Lock()
	sc.routines.Push(node)
	a.awaiting.awaited = sc.awaited
	sc.mu.Unlock()
	_ = a.submit() // the future has the error too
	a.promise.Future().OnComplete(func(_ struct{}, err error) { sc.returned(node, err) })
}

func (sc *Scope) startBlocking(fn job) {
	Go(sc.ctx, sc.service, fn).OnComplete(func(_ struct{}, err error) { sc.returned(nil, err) })
}

func (sc *Scope) add(start func(job), fn func(context.Context) error) {
	run := func() {
		start(func(ctx context.Context) (struct{}, error) {
			if fn == nil {
				return struct{}{}, errNilFn
			}
			return struct{}{}, fn(ctx)
		})
	}
	sc.mu.Lock()
	now := sc.err == nil && (sc.limit == 0 || sc.running < sc.limit)
	if now {
		sc.running++
	} else if sc.err == nil {
		sc.waiting.Push(&list.Node[func()]{Value: run})
	}
	sc.mu.Unlock()
	if now {
		run()
	}
}

// returned passes the place of a function to the next that is queued.
func (sc *Scope) returned(routine *list.Node[waits.Node], err error) {
	sc.mu.Lock()
	if routine != nil {
		sc.routines.Remove(routine)
	}
	next := sc.waiting.Front()
	if next != nil {
		err = cmp.Or(err, sc.ctx.Err()) // so that to skip it is not taken for success
	}
	if sc.err = cmp.Or(sc.err, err); sc.err != nil {
		sc.cancel(sc.err)
		next, sc.waiting = nil, list.List[func()]{}
	}
	if next != nil {
		sc.waiting.Remove(next)
	} else if sc.running--; sc.running == 0 && sc.done != nil {
		sc.done.Resolve(struct{}{})
		sc.done = nil
	}
	sc.mu.Unlock()
	if next != nil {
		next.Value()
	}
}

// Wait returns the first error, once every function has returned. A panic is such an error, and so is a refusal.
// Wait suspends a routine and blocks a goroutine. In any other callback it returns [promise.ErrWouldBlock] unless all
// have returned.
func (sc *Scope) Wait() error {
	sc.mu.Lock()
	if sc.running > 0 && sc.done == nil {
		sc.done = promise.New[struct{}](nil)
		*waits.SourceOf(sc.done.Future()) = (*scopeWork)(sc)
	}
	done := sc.done
	sc.mu.Unlock()
	if done != nil {
		_, err := done.Future().Await(context.Background())
		if errors.Is(err, promise.ErrDeadlock) {
			_ = sc.end(err) // which ends the wait that closes the circle
			_, err = done.Future().Await(context.Background())
		}
		if err != nil {
			return err
		}
	}
	return sc.end(nil)
}

// end cancels the scope's context, and returns its first error.
func (sc *Scope) end(err error) error {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.err = cmp.Or(sc.err, err)
	sc.cancel(sc.err)
	return sc.err
}
