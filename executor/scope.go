package executor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/lazy"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// A Scope runs functions that belong together, and waits for them: it is errgroup for executors. Any goroutine may
// call its methods.
type Scope struct {
	// Fixed at construction.
	service Service
	parent  context.Context
	ctx     seam.Cancelable

	// Guarded by mu.
	mu        sync.Mutex
	line      line[*member]       // its permits are the functions that are running
	routines  list.List[*routine] // of those
	blocking  int                 // the others
	used      bool                // a function has been added
	keepGoing bool
	stopped   bool       // nothing more may start
	awaited   bool       // a search for a deadlock has reached it, so its routines have to search too
	mark      waits.Mark // of such a search
	errs      []error
	joined    error                      // errs as one error; or nil
	room      *promise.Promise[struct{}] // is resolved when another could start; nil unless WaitForRoom is waiting for that
	done      *promise.Promise[struct{}] // likewise, for Wait, when none is running
}

// NewScope returns a scope whose functions run on s, no more than limit of them at once. If limit is 0, there is no
// limit. Their context ends with ctx, at the first error, and when [Scope.Wait] returns. If an argument is invalid,
// nothing runs, and Wait returns the cause.
func NewScope(ctx context.Context, s Service, limit int) *Scope {
	sc := &Scope{service: s, parent: ctx, line: line[*member]{size: cmp.Or(limit, math.MaxInt)}}
	err := setting.NotNegative("executor: the scope's limit", limit)
	switch {
	case s == nil:
		err = errNilService
	case ctx == nil:
		err = errNilContext
	}
	if err != nil {
		sc.parent, sc.errs, sc.stopped = context.Background(), []error{err}, true
	}
	if host := seam.HostOfService(s); host != nil {
		sc.ctx = host.WithCancel(sc.parent)
	} else {
		sc.ctx = lazy.New(sc.parent)
	}
	return sc
}

// KeepGoing makes an error end nothing, so that every function runs, and Wait returns all their errors. It returns sc.
func (sc *Scope) KeepGoing() *Scope {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.keepGoing = true
	return sc
}

// Cancel ends the functions' context, and skips those that have not started. It does not wait for them. If that cuts
// anything short, Wait returns an error that matches [context.Canceled]. Defer it where Wait may not be reached.
func (sc *Scope) Cancel() {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.stopLocked(promise.ErrCanceled)
}

// Async runs fn as a routine, as [Async] does. It never waits: at the limit, fn is queued. A function that would
// start after the scope has failed is skipped, and so is a queued one whose context has ended.
func (sc *Scope) Async(fn func(context.Context) error) { sc.add(&member{scope: sc, fn: fn}) }

// Go is like [Scope.Async] for blocking work, which runs as [Go] runs it.
func (sc *Scope) Go(fn func(context.Context) error) { sc.add(&member{scope: sc, fn: fn, blocks: true}) }

func (sc *Scope) add(m *member) {
	sc.mu.Lock()
	sc.used = true
	now := !sc.stopped && sc.line.take(1, 0)
	switch {
	case now:
		sc.blocking++ // until it turns out to be a routine
	case sc.stopped:
		sc.noteSkipLocked()
	default:
		sc.line.join(&place[*member]{waiter: m, n: 1})
	}
	sc.mu.Unlock()
	if now {
		m.launch()
	}
}

// returned passes the place of a function to the next that is queued.
func (sc *Scope) returned(routine *list.Node[*routine], err error) {
	sc.mu.Lock()
	if routine != nil {
		sc.routines.Remove(routine)
	} else {
		sc.blocking--
	}
	sc.line.used--
	if err != nil {
		sc.noteLocked(err)
	}
	if err != nil && !sc.keepGoing || len(sc.line.waiting) > 0 && sc.ctx.Err() != nil {
		sc.stopLocked(err)
	}
	next := sc.line.next()
	if next != nil {
		sc.blocking++
	} else {
		release(&sc.room)
	}
	if sc.line.used == 0 {
		release(&sc.done)
	}
	sc.mu.Unlock()
	if next != nil {
		next.waiter.launch()
	}
}

func release(waiters **promise.Promise[struct{}]) {
	if *waiters != nil {
		(*waiters).Resolve(struct{}{})
		*waiters = nil
	}
}

func (sc *Scope) stopLocked(why error) {
	sc.stopped = true
	sc.ctx.Cancel(why)
	if len(sc.line.waiting) > 0 {
		sc.line.waiting = nil
		sc.noteSkipLocked()
	}
	release(&sc.room)
}

// noteSkipLocked keeps a function that never ran from being taken for a success.
func (sc *Scope) noteSkipLocked() {
	if err := cause.Of(sc.ctx); err != nil {
		sc.noteLocked(err)
	}
}

// noteLocked keeps err, unless an error is there already and this one only echoes the end of the scope's context.
func (sc *Scope) noteLocked(err error) {
	if len(sc.errs) == 0 || sc.ctx.Err() == nil || !isEcho(err, sc.ctx.Err(), context.Cause(sc.ctx)) {
		sc.errs, sc.joined = append(sc.errs, err), nil
	}
}

// isEcho reports whether err says nothing but that a context has ended, or why, however it is wrapped.
func isEcho(err, ended, why error) bool {
	if errors.Is(ended, err) || errors.Is(why, err) {
		return true
	}
	switch err := err.(type) { //nolint:errorlint // this is the walk
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(err.Unwrap(), func(part error) bool { return !isEcho(part, ended, why) })
	case interface{ Unwrap() error }:
		return err.Unwrap() != nil && isEcho(err.Unwrap(), ended, why)
	}
	return errors.Is(err, ended)
}
