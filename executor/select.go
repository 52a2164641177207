package executor

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/promise"
)

// A Case is one thing that a [Select] waits for. It may be used in any number of them.
type Case struct{ source source }

// A source is what a Case does.
type source interface {
	// check returns what is wrong with its arguments.
	check() error
	// mayBeReady is false if try is sure to fail.
	mayBeReady() bool
	// try calls the function and returns true, if that needs no wait.
	try() bool
	// prepare adds the case to a Select that has to wait.
	prepare(*selection)
}

// A selection is the cases of a Select that has to wait.
type selection struct {
	waits    []wait
	channels []channelCase
	idle     bool // one of them is a queue's, which a shutdown ends
}

// Select waits until one of the cases is ready, and calls its function on the caller. It takes from that case only. Of
// those that are ready it chooses at random, which in a simulation is a choice on the tape. If it fails, as it does once ctx
// has ended, it has taken nothing.
//
// It suspends a routine and blocks a goroutine. In any other callback it returns [promise.ErrWouldBlock] rather than wait.
// With a case of [OnTake] it holds no shutdown, as [Queue.Take] does not.
func Select(ctx context.Context, cases ...Case) error {
	for i, c := range cases {
		if c.source == nil {
			return fmt.Errorf("executor: cases[%d] is the zero Case", i)
		}
		if err := c.source.check(); err != nil {
			return fmt.Errorf("%w, in cases[%d]", err, i)
		}
	}
	goroutine.Pace()
	if err := refuse(ctx); err != nil {
		return err
	}
	ready := make([]source, 0, 8)
	for _, c := range cases {
		if c.source.mayBeReady() {
			ready = append(ready, c.source)
		}
	}
	for len(ready) > 0 {
		i := choose(len(ready))
		if ready[i].try() {
			return nil
		}
		ready = slices.Delete(ready, i, i+1)
	}
	return selectSlowly(ctx, cases...)
}

func choose(n int) int {
	if n == 1 {
		return 0
	}
	if _, life := goroutine.Caller(); life != nil {
		return life.Choose(n)
	}
	return rand.IntN(n)
}

func selectSlowly(ctx context.Context, cases ...Case) error {
	var s selection
	for _, c := range cases {
		c.source.prepare(&s)
	}
	chosen, err := awaitAny(ctx, s.waits, s.channels, s.idle)
	if err == nil {
		chosen.finish()
	}
	return err
}

// OnTake is the case in which q has a value or has ended. fn gets what [Queue.Take] would return.
func OnTake[T any](q *Queue[T], fn func(T, error)) Case { return Case{&onTake[T]{q, fn}} }

type onTake[T any] struct {
	q  *Queue[T]
	fn func(T, error)
}

func (c *onTake[T]) check() error {
	if c.fn == nil {
		return errNilFn
	}
	return c.q.check()
}

func (c *onTake[T]) mayBeReady() bool {
	c.q.mu.Lock()
	defer c.q.mu.Unlock()
	return c.q.takers.used < c.q.takers.size || c.q.endLocked() != nil
}

func (c *onTake[T]) try() bool {
	v, ready, err := c.q.tryTake()
	if ready {
		c.fn(v, err)
	}
	return ready
}

func (c *onTake[T]) prepare(s *selection) {
	s.waits, s.idle = append(s.waits, &taker[T]{q: c.q, fn: c.fn}), true
}

// OnDone is the case in which f is complete. fn gets its result. If another case is chosen, f is left as it is.
func OnDone[T any](f *promise.Future[T], fn func(T, error)) Case { return Case{&onDone[T]{f, fn}} }

type onDone[T any] struct {
	f  *promise.Future[T]
	fn func(T, error)
}

func (c *onDone[T]) check() error {
	switch {
	case c.f == nil:
		return errNilFuture
	case c.fn == nil:
		return errNilFn
	}
	return nil
}

func (c *onDone[T]) mayBeReady() bool     { return c.f.IsDone() }
func (c *onDone[T]) ready() bool          { return c.f.IsDone() }
func (c *onDone[T]) prepare(s *selection) { s.waits = append(s.waits, &futureWait[T]{onDone: c}) }

func (c *onDone[T]) try() bool {
	c.finish()
	return true
}

func (c *onDone[T]) finish() {
	v, err := c.f.Result()
	if err != nil {
		goroutine.NoteFailure()
	}
	c.fn(v, err)
}

type futureWait[T any] struct {
	*onDone[T]
	node list.Node[goroutine.Waker]
}

func (w *futureWait[T]) join(p goroutine.Waker, idle bool) {
	w.node.Value = p
	ex := w.f.Executor()
	goroutine.WaitableOf(w.f).AddWaiter(&w.node, idle || ex != nil && ex.InLoop())
}

func (w *futureWait[T]) leave() { goroutine.WaitableOf(w.f).RemoveWaiter(&w.node) }

// OnReceive is "case v, ok := <-ch". A nil ch is never ready. While a routine waits for channels it has a goroutine, so
// between routines a [Queue] is cheaper.
func OnReceive[T any](ch <-chan T, fn func(v T, ok bool)) Case { return Case{&onReceive[T]{ch, fn}} }

type onReceive[T any] struct {
	ch <-chan T
	fn func(T, bool)
}

func (c *onReceive[T]) check() error {
	if c.fn == nil {
		return errNilFn
	}
	return nil
}

func (c *onReceive[T]) mayBeReady() bool { return c.ch != nil }

func (c *onReceive[T]) try() bool {
	select {
	case v, ok := <-c.ch:
		c.call(v, ok)
		return true
	default:
		return false
	}
}

func (c *onReceive[T]) call(v T, ok bool) {
	if !ok {
		goroutine.NoteFailure()
	}
	c.fn(v, ok)
}

func (c *onReceive[T]) prepare(s *selection) {
	if c.ch != nil {
		s.channels = append(s.channels, c)
	}
}

func (c *onReceive[T]) channel() reflect.Value { return reflect.ValueOf(c.ch) }

func (c *onReceive[T]) received(value reflect.Value, ok bool) {
	v, _ := reflect.TypeAssert[T](value) // a nil interface is the zero T
	c.call(v, ok)
}
