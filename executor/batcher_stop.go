package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/promise"
)

// This file is how a batcher is emptied: by hand, and by a shutdown.

// batchStop is guarded by its batcher's mu.
//
// Each item has a stop hook that is waiting for it or has yet to begin. That hook tells the shutdown if the item is lost.
type batchStop struct {
	rushedTo   uint64 // the items up to this number wait for no others
	waiters    list.List[*flushWaiter]
	removeHook func() // of a hook that has yet to begin; or nil
	losses     []error
	moreLosses int
}

// maxBatchLosses bounds the failures that a stop hook names.
const maxBatchLosses = 10

// A flushWaiter is a call of Flush.
type flushWaiter struct {
	node list.Node[*flushWaiter]
	upTo uint64 // the number of its last item
	left int
	err  error
	done *promise.Promise[struct{}]
}

// Flush has the items that were added before it flushed without waiting for others, and waits until that has been done.
// It returns the first error of the flushes that it waited for. If ctx ends first, they still go on.
//
// It suspends a routine and blocks a goroutine. In any other callback it begins the flushes, and returns
// [promise.ErrWouldBlock] if there are any.
func (b *Batcher[T]) Flush(ctx context.Context) error {
	if ctx == nil {
		return errors.New("executor: ctx is nil")
	}
	w := b.rush(ctx)
	if w == nil {
		return nil
	}
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiters.Remove(&w.node)
		w.done.Resolve(struct{}{})
	}()
	_, err := w.done.Future().Await(ctx)
	return err
}

// Close is [Batcher.Flush], and from then on items are refused with [ErrBatcherClosed]. A call of Add that is waiting for
// room still gets it. To call Close again is harmless.
func (b *Batcher[T]) Close(ctx context.Context) error {
	b.mu.Lock()
	b.refusal = cmp.Or(b.refusal, ErrBatcherClosed)
	b.mu.Unlock()
	return b.Flush(ctx)
}

// rush makes all the items due. It returns nil if there are none.
func (b *Batcher[T]) rush(ctx context.Context) *flushWaiter {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.live == 0 {
		return nil
	}
	b.rushedTo = b.added
	if b.filling != nil {
		b.ripenLocked(b.filling)
	}
	w := &flushWaiter{upTo: b.added, left: b.live, done: promise.New[struct{}](b.e)}
	w.node.Value = w
	b.waiters.Push(&w.node)
	if b.cfg.MaxFlushes == 1 {
		Behind(&b.duty, w.done)
	} else if caller := b.callerLocked(ctx); caller != nil {
		Behind(&caller.duty, w.done)
	}
	return w
}

func (b *Batcher[T]) noteFailureLocked(item uint64, err error) {
	for w := range b.waiters.All() {
		if item <= w.upTo && w.err == nil {
			w.err = err
		}
	}
}

func (b *Batcher[T]) noteEndLocked(item uint64) {
	for w := range b.waiters.All() {
		if item > w.upTo {
			continue
		}
		w.left--
		if w.left == 0 {
			w.done.Complete(struct{}{}, w.err)
		}
	}
	if b.live == 0 && len(b.losses) == 0 && b.removeHook != nil {
		b.removeHook()
		b.removeHook = nil
	}
}

// guardLocked makes sure of a stop hook for another item, or else returns why that is refused.
func (b *Batcher[T]) guardLocked() error {
	switch {
	case b.refusal != nil:
		return b.refusal
	case b.e.State() >= Closed:
		return ErrShutdown
	case b.removeHook != nil:
		return nil
	}
	remove, err := b.place.OnStop(b.stop)
	if err == nil {
		b.removeHook = remove
	}
	return err
}

// stop waits only for the items that it finds, so that those which keep coming do not hold up the hooks that follow.
func (b *Batcher[T]) stop(ctx context.Context) error {
	b.mu.Lock()
	b.removeHook = nil
	b.mu.Unlock()
	if ctx.Err() == nil {
		_ = b.Flush(ctx) // what fails is among the losses
	}
	if ctx.Err() != nil {
		b.giveUp()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	losses := b.losses
	if b.moreLosses > 0 {
		losses = append(losses, fmt.Errorf("and %d more", b.moreLosses))
	}
	b.losses, b.moreLosses = nil, 0
	return errors.Join(losses...)
}

// giveUp follows the shutdown in that. Nothing can wait for the flushes under way any more, so they count as lost.
func (b *Batcher[T]) giveUp() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for cut := range b.flushing.All() {
		b.loseFlushLocked(cut, ErrShutdown)
	}
	b.dropLocked()
}

// dropLocked fails the items whose flush has not begun, and all that come later.
func (b *Batcher[T]) dropLocked() {
	b.refusal = cmp.Or(b.refusal, ErrShutdown)
	if dropped := b.pending; dropped > 0 {
		b.noteLossLocked(fmt.Errorf("%d items that batcher %q had not flushed: %w", dropped, b.cfg.Name, ErrShutdown))
		b.e.Dispatch(func() { // a log's handler must not run under the lock
			b.e.Logger().Error("eddy: a shutdown dropped items that had not been flushed", "batcher", b.cfg.Name, "items", dropped)
		})
	}
	for b.queue.Front() != nil {
		next := b.queue.Front().Value
		b.unqueueLocked(next)
		b.endAllLocked(next, ErrShutdown)
	}
	for it := range b.line.Drain() {
		b.noteFailureLocked(it.number, ErrShutdown)
		b.endLocked(it, ErrShutdown)
		it.admitted.Resolve(struct{}{})
	}
}

func (b *Batcher[T]) noteLossLocked(err error) {
	if len(b.losses) < maxBatchLosses {
		b.losses = append(b.losses, err)
	} else {
		b.moreLosses++
	}
}
