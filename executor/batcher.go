package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
)

// BatcherConfig configures a [Batcher]. The zero value is valid.
type BatcherConfig struct {
	// Name identifies the batcher in the log.
	Name string

	// MaxItems is the size of a full batch, which is flushed at once. It defaults to 100.
	MaxItems int

	// MaxAge is how long an item waits for its batch to fill. It defaults to 10 ms.
	MaxAge time.Duration

	// MaxFlushes is how many flushes may be under way at once. It defaults to 1, which also keeps them in order.
	MaxFlushes int

	// MaxPending bounds the items that wait for a flush to start. It is at least MaxItems, and defaults to ten times
	// that. At the bound, Add waits.
	MaxPending int
}

func (c BatcherConfig) withDefaults() (BatcherConfig, error) {
	c.MaxItems = cmp.Or(c.MaxItems, 100)
	c.MaxAge = cmp.Or(c.MaxAge, 10*time.Millisecond)
	c.MaxFlushes = cmp.Or(c.MaxFlushes, 1)
	c.MaxPending = cmp.Or(c.MaxPending, max(10*min(c.MaxItems, math.MaxInt/10), c.MaxItems))
	err := cmp.Or(
		setting.NotNegative("executor: BatcherConfig.MaxItems", c.MaxItems),
		setting.NotNegative("executor: BatcherConfig.MaxAge", c.MaxAge),
		setting.NotNegative("executor: BatcherConfig.MaxFlushes", c.MaxFlushes),
	)
	if err == nil && c.MaxPending < c.MaxItems {
		err = fmt.Errorf("executor: BatcherConfig.MaxPending %d is less than MaxItems %d", c.MaxPending, c.MaxItems)
	}
	return c, err
}

// A Batcher collects items and flushes them together, when there are enough or the oldest has waited long enough.
// Any goroutine may add items.
//
// From the start of a shutdown, items wait for no others. A graceful shutdown waits for their flushes, and stops
// nothing that was made before the batcher until those have ended. Once it has given up, the items that are left fail.
type Batcher[T any] struct {
	// Fixed at construction.
	e     *Executor
	cfg   BatcherConfig
	flush func(context.Context, []T) error
	room  *Semaphore // has a permit for each item that may be pending
	ward  *ward      // has the items until their flushes have ended

	// Guarded by mu.
	mu      sync.Mutex
	items   list.List[*batchItem[T]] // in order
	pending int                      // their number
	pumping bool                     // a call of pump is queued

	// The executor's own.
	flushes int
	timer   *timers.Timer // for the oldest item; or nil
}

type batchItem[T any] struct {
	node    list.Node[*batchItem[T]]
	value   T
	addedAt time.Duration
	round   wardRound
	result  promise.Promise[struct{}]
}

// NewBatcher returns a batcher on the next executor of s. flush runs there as a routine, and may keep the slice.
//
// The error of a flush is the result of each of its items. It is also logged, and during a shutdown it fails
// [Executor.Terminated]. To try again, use [scheduled.RetryFunc] inside flush.
func NewBatcher[T any](s Service, cfg BatcherConfig, flush func(ctx context.Context, items []T) error) (*Batcher[T], error) {
	cfg, err := cfg.withDefaults()
	switch {
	case s == nil:
		return nil, errNilService
	case flush == nil:
		return nil, errors.New("executor: flush is nil")
	case err != nil:
		return nil, err
	}
	e := s.NextExecutor()
	b := &Batcher[T]{e: e, cfg: cfg, flush: flush}
	b.room, _ = NewSemaphore(cfg.MaxPending) // that is positive
	b.ward = &ward{e: e, order: e.seams.Order.Next(), begin: b.queuePump}
	b.ward.name = func() string { return fmt.Sprintf("a flush of batcher %q", cfg.Name) }
	return b, nil
}

// Add adds an item, and returns a future for the outcome of its flush. Canceling that leaves the item out, unless the
// flush has begun. Add refuses a ctx that has ended, but once the item is accepted, the end of ctx does not withdraw it.
//
// If [BatcherConfig.MaxPending] items are waiting, Add waits for room, in turn, until ctx ends. It suspends a routine
// and blocks a goroutine. In any other callback the future fails with [ErrQueueFull].
func (b *Batcher[T]) Add(ctx context.Context, item T) *promise.Future[struct{}] {
	it := &batchItem[T]{value: item, result: *promise.New[struct{}](b.e)}
	it.node.Value = it
	var inTime bool
	it.round, inTime = b.ward.add() // first, so that a shutdown waits for an item that waits for room
	err := ErrShutdown              // also if the routine is ended by force
	defer func() {
		if err != nil {
			it.result.Reject(err)
			b.ward.remove(it.round)
		}
	}()
	if inTime && b.e.State() < Closed {
		err = b.admit(ctx, it)
	}
	return it.result.Future()
}

func (b *Batcher[T]) admit(ctx context.Context, it *batchItem[T]) error {
	err := refuse(ctx)
	if err == nil && !b.room.TryAcquire(1) {
		err = b.room.Acquire(ctx, 1)
	}
	if errors.Is(err, promise.ErrWouldBlock) {
		return fmt.Errorf("%w: the batcher has BatcherConfig.MaxPending (%d) items waiting", ErrQueueFull, b.cfg.MaxPending)
	} else if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.e.State() >= Closed {
		b.room.Release(1)
		return ErrShutdown
	}
	it.result.OnCancel(func() { b.withdraw(it) })
	it.addedAt = b.e.seams.Host.Elapsed()
	b.items.Push(&it.node)
	b.pending++
	if b.pending == 1 || b.pending == b.cfg.MaxItems {
		b.queuePumpLocked()
	}
	return nil
}

func (b *Batcher[T]) withdraw(it *batchItem[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.items.Remove(&it.node) {
		b.pending--
		b.room.Release(1)
		b.ward.remove(it.round)
	}
}

func (b *Batcher[T]) queuePump() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queuePumpLocked()
}

func (b *Batcher[T]) queuePumpLocked() {
	if !b.pumping && b.pending > 0 {
		b.pumping = true
		b.e.Dispatch(b.pump)
	}
}

// pump starts the flushes that are due. If items are left, either a flush or the timer is going to call it again.
func (b *Batcher[T]) pump() {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() { b.pumping = false }()
	// Once the shutdown has given up, the batches that are left all fail at once.
	for b.pending > 0 && (b.flushes < b.cfg.MaxFlushes || b.e.routines.aborting.Load()) {
		age := b.e.seams.Host.Elapsed() - b.items.Front().Value.addedAt
		if b.pending < b.cfg.MaxItems && age < b.cfg.MaxAge && b.setTimer(b.cfg.MaxAge-age) {
			return
		}
		if b.timer != nil {
			b.timer.Cancel()
			b.timer = nil
		}
		b.start(b.takeLocked())
	}
}

// setTimer returns false if a shutdown has begun.
func (b *Batcher[T]) setTimer(delay time.Duration) bool {
	if b.timer == nil {
		timer, forget := b.e.nap(delay)
		b.timer = timer
		timer.Future().OnComplete(func(struct{}, error) {
			forget()
			if b.timer == timer {
				b.timer = nil
				b.queuePump()
			}
		})
	}
	return b.e.State() < ShuttingDown
}

// takeLocked takes a batch, and gives its room to those that are blocked.
func (b *Batcher[T]) takeLocked() (values []T, batch []*batchItem[T]) {
	pending := b.pending
	for it := range b.items.Drain() {
		b.pending--
		if it.result.SetUncancelable() {
			values, batch = append(values, it.value), append(batch, it)
		} else {
			b.ward.remove(it.round)
		}
		var zero T
		it.value = zero // its future is in the same allocation
		if len(values) == b.cfg.MaxItems {
			break
		}
	}
	b.room.Release(pending - b.pending)
	return values, batch
}

func (b *Batcher[T]) start(values []T, batch []*batchItem[T]) {
	if len(values) == 0 {
		return
	}
	b.flushes++
	b.e.newChore(context.Background(), nil, func(ctx context.Context) error {
		if ctx.Err() != nil || b.e.dropping.Load() { // the program may have gone on to close what flush writes to
			return ErrShutdown
		}
		return b.flush(ctx, values)
	}, func(err error) {
		b.flushes--
		if err != nil {
			b.e.logFailure("eddy: a flush failed", err, "batcher", b.cfg.Name, "items", len(values))
			b.e.noteLoss(fmt.Errorf("a flush of %d items by batcher %q: %w", len(values), b.cfg.Name, err))
		}
		for _, it := range batch {
			it.result.Complete(struct{}{}, err)
			b.ward.remove(it.round)
		}
		b.queuePump()
	}).queue()
}
