package executor

import (
	"context"
	"fmt"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// This file is how a batcher fills its batches, and flushes them.

// A batch is guarded by its batcher's mu.
type batch[T any] struct {
	node   list.Node[*batch[T]]
	items  list.List[*batchItem[T]]
	count  int
	weight int
	aging  *promise.Future[struct{}] // ends at MaxAge, or as a shutdown begins; nil once the batch is due

	duty    Duty // of its flush, if MaxFlushes is above 1
	mayWait bool // its flush has added an item, and so may be waiting for another flush
	lost    bool // the shutdown has been told so
}

func (b *Batcher[T]) acceptLocked(it *batchItem[T]) {
	if b.filling != nil && it.weight > b.cfg.MaxWeight-b.filling.weight {
		b.sealLocked()
	}
	if b.filling == nil {
		b.filling = new(batch[T])
		b.filling.node.Value = b.filling
		b.queue.Push(&b.filling.node)
	}
	to := b.filling
	to.items.Push(&it.node)
	to.count++
	to.weight += it.weight
	b.pending++
	b.weight += it.weight
	it.batch = to
	it.result.OnCancel(func() { b.withdraw(it) })
	switch {
	case b.cfg.isFull(to.count, to.weight):
		b.sealLocked()
	case it.number <= b.rushedTo || b.e.State() >= ShuttingDown:
		b.ripenLocked(to)
	case to.count == 1:
		b.ageLocked(to)
	}
}

// ageLocked makes a batch due in time. A Timeout, unlike a timer, is not among those that a shutdown counts.
func (b *Batcher[T]) ageLocked(young *batch[T]) {
	serving, cancel := UntilShutdown(context.Background(), b.e)
	never := promise.New[struct{}](b.e).Future()
	young.aging = promise.WithContext(serving, scheduled.Timeout(b.e, never, b.cfg.MaxAge))
	young.aging.OnComplete(func(struct{}, error) {
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		young.aging = nil
		b.pumpLocked()
	})
}

func (b *Batcher[T]) sealLocked() {
	b.ripenLocked(b.filling)
	b.filling = nil
}

// ripenLocked makes a batch due. Unless it is sealed, it goes on filling until its flush can begin.
func (b *Batcher[T]) ripenLocked(due *batch[T]) {
	due.stopAging()
	if !b.pumping {
		b.pumping = true
		b.e.Dispatch(func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.pumping = false
			b.pumpLocked()
		})
	}
}

func (ba *batch[T]) stopAging() {
	if ba.aging != nil {
		ba.aging.Cancel()
		ba.aging = nil
	}
}

// pumpLocked starts the flushes that are due. If batches are left, a flush or the end of their aging calls it again.
func (b *Batcher[T]) pumpLocked() {
	if b.e.State() >= Closed {
		b.dropLocked()
	}
	for b.flushes < b.cfg.MaxFlushes && b.queue.Front() != nil && b.queue.Front().Value.aging == nil {
		next := b.queue.Front().Value
		if values := b.takeLocked(next); len(values) > 0 {
			b.startLocked(next, values)
		}
		b.admitLocked()
	}
}

func (b *Batcher[T]) unqueueLocked(gone *batch[T]) {
	gone.stopAging()
	b.queue.Remove(&gone.node)
	b.pending -= gone.count
	b.weight -= gone.weight
	if b.filling == gone {
		b.filling = nil
	}
}

// takeLocked takes a batch from the queue, and returns its values. From now on none can be withdrawn.
func (b *Batcher[T]) takeLocked(taken *batch[T]) []T {
	b.unqueueLocked(taken)
	values := make([]T, 0, taken.count)
	for range taken.count {
		it := taken.items.Front().Value
		taken.items.Remove(&it.node)
		if it.result.SetUncancelable() {
			it.batch = nil
			values = append(values, it.value)
			taken.items.Push(&it.node)
		} else {
			b.endLocked(it, nil)
		}
	}
	taken.count = len(values)
	return values
}

// A flushKey finds the batch in the context of a flush.
type flushKey[T any] struct{ of *Batcher[T] }

func (b *Batcher[T]) startLocked(started *batch[T], values []T) {
	b.flushes++
	b.flushing.Push(&started.node)
	duty := &started.duty
	if b.cfg.MaxFlushes == 1 {
		duty = &b.duty
	}
	Spawn(context.Background(), b.e, func(ctx context.Context) error {
		if ctx.Err() != nil { // the shutdown has given up, and the program may have closed what flush writes to
			b.giveUp()
			return ErrShutdown
		}
		ctx = context.WithValue(ctx, flushKey[T]{b}, started)
		b.finish(started, duty.Do(func() error { return b.flush(ctx, values) }))
		return nil
	}).OnComplete(func(_ struct{}, err error) {
		if err != nil { // flush was not called, or did not return
			b.finish(started, err)
		}
	})
}

func (b *Batcher[T]) finish(flushed *batch[T], err error) {
	if err != nil {
		if args, ok := b.logLimits.Admit("", b.e.Now(), "batcher", b.cfg.Name, "items", flushed.count, "error", err); ok {
			b.e.Logger().Error("eddy: a flush failed", args...)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flushes--
	b.flushing.Remove(&flushed.node)
	if err != nil {
		b.loseFlushLocked(flushed, err)
	}
	b.endAllLocked(flushed, err)
	b.pumpLocked()
}

func (b *Batcher[T]) loseFlushLocked(failed *batch[T], err error) {
	if !failed.lost && b.e.State() >= ShuttingDown {
		failed.lost = true
		b.noteLossLocked(fmt.Errorf("a flush of %d items by batcher %q: %w", failed.count, b.cfg.Name, err))
	}
}

func (b *Batcher[T]) endAllLocked(ended *batch[T], err error) {
	for it := range ended.items.Drain() {
		if err != nil {
			b.noteFailureLocked(it.number, err)
		}
		b.endLocked(it, err)
	}
}

// callerLocked returns the batch whose flush is under way with ctx, or nil.
func (b *Batcher[T]) callerLocked(ctx context.Context) *batch[T] {
	if caller, ok := ctx.Value(flushKey[T]{b}).(*batch[T]); ok && caller.node.Listed() {
		return caller
	}
	return nil
}

// dutyAheadLocked returns what an item that is added with ctx has to wait for, or nil. Of several flushes, all but one
// may wait for later ones, since that one is enough to do those.
func (b *Batcher[T]) dutyAheadLocked(ctx context.Context) *Duty {
	if b.cfg.MaxFlushes == 1 {
		return &b.duty
	}
	caller := b.callerLocked(ctx)
	if caller == nil || caller.mayWait {
		return nil
	}
	free := b.cfg.MaxFlushes - 1
	for other := range b.flushing.All() {
		if other.mayWait {
			free--
		}
	}
	if free == 0 {
		return &caller.duty
	}
	caller.mayWait = true
	return nil
}
