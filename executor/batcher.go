package executor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/loglimit"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/promise"
)

// ErrBatcherClosed is the reason for an item that was added after [Batcher.Close].
var ErrBatcherClosed = errors.New("executor: the batcher is closed")

// A Batcher collects items and flushes them together, when there are enough or the oldest has waited long enough.
// Any goroutine may call its methods. One that has no items needs no Close.
//
// From the start of a shutdown, items wait for no others. A graceful shutdown waits for their flushes, and stops
// nothing that was made before the batcher until those have ended. Once it has given up, no flush begins: the items that
// are left fail, and that is logged.
type Batcher[T any] struct {
	// Fixed at construction.
	e        *Executor
	cfg      BatcherConfig
	refuses  bool // MaxPending was set
	flush    func(context.Context, []T) error
	place    StopPlace
	itemName string
	duty     Duty // of the flush, if MaxFlushes is 1

	logLimits loglimit.Limits

	// Guarded by mu. An item goes through line if there is no room, and then with its batch through queue and flushing.
	mu       sync.Mutex
	line     list.List[*batchItem[T]]
	queue    list.List[*batch[T]]
	flushing list.List[*batch[T]]
	filling  *batch[T] // the last of queue, unless that is full; or nil
	added    uint64    // the number of the latest item
	live     int       // the items in all three
	pending  int       // the items in queue
	weight   int       // of those
	flushes  int       // the length of flushing
	pumping  bool      // a call of pump is queued
	refusal  error     // for new items; or nil
	batchStop
}

type batchItem[T any] struct {
	node     list.Node[*batchItem[T]]
	value    T
	weight   int
	number   uint64
	batch    *batch[T]                  // while that is in the queue
	admitted *promise.Promise[struct{}] // if it had to join the line
	result   promise.Promise[struct{}]
}

// NewBatcher returns a batcher on the next executor of s. flush runs there as a routine, and may keep the slice.
//
// The error of a flush is the result of each of its items. It is also logged, and during a shutdown it fails
// [Executor.Terminated]. To try again, use [scheduled.RetryFunc] inside flush.
//
// A flush may add items. If it waits for its own batcher, be it for an item, for room, or in Flush or Close, that wait fails with
// [promise.ErrDeadlock]. Where MaxFlushes is above 1, a flush is known by its context, and may wait for an item or for room unless
// all the other MaxFlushes - 1 have added items too.
func NewBatcher[T any](s Service, cfg BatcherConfig, flush func(ctx context.Context, items []T) error) (*Batcher[T], error) {
	refuses := cfg.MaxPending != 0
	cfg, err := cfg.withDefaults()
	switch {
	case s == nil:
		return nil, errors.New("executor: the service is nil")
	case flush == nil:
		return nil, errors.New("executor: flush is nil")
	case err != nil:
		return nil, err
	}
	if cfg.Name == "" {
		cfg.Name = site.OfFunction(reflect.ValueOf(flush).Pointer())
	}
	e := s.NextExecutor()
	b := &Batcher[T]{e: e, cfg: cfg, refuses: refuses, flush: flush, itemName: fmt.Sprintf("an item of batcher %q", cfg.Name)}
	b.place = e.ReserveStop(b.status)
	return b, nil
}

func (b *Batcher[T]) status() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return fmt.Sprintf("batcher %.200q with %d items, of which %d wait for a flush; %d flushes are under way", b.cfg.Name, b.live, b.pending, b.flushes)
}

// refuse fails an item that no flush will have.
func (b *Batcher[T]) refuse(result *promise.Promise[struct{}], err error) *promise.Future[struct{}] {
	RejectOrLog(b.e, result, b.itemName, err)
	return result.Future()
}

// Add adds an item, and returns a future for the outcome of its flush. Canceling that leaves the item out, unless the
// flush has begun. Add refuses a ctx that has ended, but once the item is accepted, the end of ctx does not withdraw it.
//
// If [BatcherConfig.MaxPending] items are waiting, Add waits for room, in turn, until ctx ends. It suspends a routine
// and blocks a goroutine. In any other callback the item is accepted all the same, unless MaxPending was set: then the
// future fails with [ErrQueueFull].
func (b *Batcher[T]) Add(ctx context.Context, item T) *promise.Future[struct{}] {
	return b.AddWeighted(ctx, item, 1)
}

// AddWeighted is [Batcher.Add] for an item that counts as weight toward [BatcherConfig.MaxWeight]. Add's counts as 1.
func (b *Batcher[T]) AddWeighted(ctx context.Context, item T, weight int) *promise.Future[struct{}] {
	switch {
	case ctx == nil:
		return promise.Rejected[struct{}](b.e, errors.New("executor: ctx is nil"))
	case ctx.Err() != nil:
		return b.refuse(promise.New[struct{}](b.e), cause.Of(ctx))
	case weight < 0:
		return b.refuse(promise.New[struct{}](b.e), setting.NotNegative("executor: the item's weight", weight))
	}
	it := &batchItem[T]{value: item, weight: min(weight, b.cfg.MaxWeight), result: *promise.New[struct{}](b.e)}
	it.node.Value = it
	if b.enter(ctx, it) {
		err := ErrShutdown // if the routine is ended by force
		defer func() { b.leaveLine(it, err) }()
		_, err = it.admitted.Future().Await(ctx)
	}
	return it.result.Future()
}

// enter accepts or refuses it, or else puts it in the line.
func (b *Batcher[T]) enter(ctx context.Context, it *batchItem[T]) (inLine bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.guardLocked(); err != nil {
		b.refuse(&it.result, err)
		return false
	}
	b.added++
	b.live++
	it.number = b.added
	duty := b.dutyAheadLocked(ctx)
	Behind(duty, &it.result)
	if b.line.Front() == nil && b.cfg.hasRoom(b.pending, b.weight) {
		b.acceptLocked(it)
		return false
	}
	it.admitted = promise.New[struct{}](b.e)
	Behind(duty, it.admitted)
	b.line.Push(&it.node)
	return true
}

// leaveLine deals with the end of a wait for room, unless the item has been accepted or refused meanwhile.
func (b *Batcher[T]) leaveLine(it *batchItem[T], err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !it.admitted.Resolve(struct{}{}) {
		return
	}
	b.line.Remove(&it.node)
	switch {
	case errors.Is(err, promise.ErrDeadlock) || !errors.Is(err, promise.ErrWouldBlock): // the one matches the other
	case b.refuses:
		err = fmt.Errorf("%w: the batcher has all that BatcherConfig.MaxPending (%d) lets wait", ErrQueueFull, b.cfg.MaxPending)
	default:
		b.acceptLocked(it)
		return
	}
	b.refuse(&it.result, err)
	b.endLocked(it, err)
}

// admitLocked gives the room that there is to the line.
func (b *Batcher[T]) admitLocked() {
	for b.line.Front() != nil && b.cfg.hasRoom(b.pending, b.weight) {
		it := b.line.Front().Value
		b.line.Remove(&it.node)
		b.acceptLocked(it)
		it.admitted.Resolve(struct{}{})
	}
}

func (b *Batcher[T]) withdraw(it *batchItem[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	from := it.batch
	if from == nil {
		return
	}
	from.items.Remove(&it.node)
	from.count--
	from.weight -= it.weight
	b.pending--
	b.weight -= it.weight
	if from.count == 0 {
		b.unqueueLocked(from)
	}
	b.endLocked(it, nil)
	b.admitLocked()
}

// endLocked is the last that the batcher has to do with it.
func (b *Batcher[T]) endLocked(it *batchItem[T], err error) {
	var zero T
	it.value, it.batch = zero, nil // its future is in the same allocation
	it.result.Complete(struct{}{}, err)
	b.live--
	b.noteEndLocked(it.number)
}
