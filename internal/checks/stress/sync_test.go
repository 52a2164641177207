package stress

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

const permits = 3

// A depot is what a round's routines share: two queues, a semaphore and a mutex.
type depot struct {
	queues    [2]*executor.Queue[*atomic.Int32] // each value counts how often it was taken
	semaphore *executor.Semaphore
	mutex     executor.Mutex

	held   atomic.Int32
	locked int // guarded by mutex alone, for the race detector to check
	locks  atomic.Int64
}

func (r *round) openDepot() {
	d := &r.depot
	var err error
	for i := range d.queues {
		d.queues[i], err = executor.NewQueue[*atomic.Int32](r.loops, 1+2*i)
		require.NoError(r.t, err)
	}
	d.semaphore, err = executor.NewSemaphore(permits)
	require.NoError(r.t, err)
	r.enter("depots", func() error {
		free := d.semaphore.TryAcquire(permits)
		return errors.Join(expect(free, "a permit was lost"), expect(int64(d.locked) == d.locks.Load(), "the mutex did not exclude"), d.mutex.Lock(context.Background()))
	})
}

// emptyDepot takes the values that are left once the loops have terminated, and returns their number.
func (r *round) emptyDepot() (left int64) {
	for _, q := range r.depot.queues {
		for _, v := range q.Drain() {
			v.Add(1)
			left++
		}
	}
	return left
}

func (ro *routine) visitDepot(ctx context.Context) error {
	d, rng := &ro.round.depot, ro.rng
	i := rng.IntN(2)
	switch rng.IntN(6) {
	case 0:
		return ro.hold(ctx)
	case 1:
		if err := d.mutex.Lock(ctx); err != nil {
			return err
		}
		defer d.mutex.Unlock()
		seen := d.locked
		defer func() { d.locked = seen + 1 }()
		d.locks.Add(1)
		return executor.Yield(ctx)
	case 2:
		v, err := d.queues[i].Take(ctx)
		noteTaken(v, err)
		return err
	case 3:
		return executor.Select(ctx, executor.OnTake(d.queues[i], noteTaken), executor.OnTake(d.queues[1-i], noteTaken))
	}
	return ro.put(ctx, d.queues[i])
}

func noteTaken(v *atomic.Int32, err error) {
	if err == nil {
		v.Add(1)
	}
}

func (ro *routine) put(ctx context.Context, q *executor.Queue[*atomic.Int32]) error {
	if ro.rng.IntN(100) == 0 {
		q.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, moment(ro.rng)) // nobody may ever take
	defer cancel()
	v := new(atomic.Int32)
	err := q.Put(ctx, v)
	ro.round.enter("values", func() error {
		return expect(v.Load() <= 1 && (err == nil) == (v.Load() == 1), "Put gave %v, and %d took it", err, v.Load())
	})
	return err
}

func (ro *routine) hold(ctx context.Context) error {
	d, n := &ro.round.depot, 1+ro.rng.IntN(permits)
	if err := d.semaphore.AcquireAt(ctx, n, ro.rng.IntN(2)); err != nil {
		return err
	}
	defer d.semaphore.Release(n)
	defer d.held.Add(-int32(n))
	assert.LessOrEqual(ro.round.t, d.held.Add(int32(n)), int32(permits), "a permit was doubled")
	ro.round.misbehave(ro.rng.IntN(40))
	returned := false
	_, err := executor.Block(ctx, func(context.Context) (bool, error) {
		returned = true
		return true, nil
	})
	assert.Equal(ro.round.t, err == nil, returned, "Block gave %v", err)
	return err
}
