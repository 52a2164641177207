package stress

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// step does one random thing, here or from a task on a loop.
func (r *round) step(rng *rand.Rand) {
	switch n := rng.IntN(100); {
	case n < 10:
		time.Sleep(time.Duration(rng.IntN(300)) * time.Microsecond) // lets the loops fall asleep
	case n < 11 && rng.IntN(2) == 0:
		r.execute(r.loops.At(rng.IntN(r.loops.Len())), func() { time.Sleep(6 * time.Millisecond) }) // for longer than an idle timeout
	case n < 35:
		own := rand.New(rand.NewPCG(rng.Uint64(), 0))
		r.execute(r.loops.At(rng.IntN(r.loops.Len())), func() {
			r.act(own)
			r.misbehave(own.IntN(40))
		})
	default:
		r.act(rng)
	}
}

func (r *round) execute(l *loop.Loop, task func()) {
	if l.Execute(func() {
		r.on(l)
		r.ran.Add(1)
		task()
	}) == nil {
		r.accepted.Add(1)
	}
}

func (r *round) act(rng *rand.Rand) {
	l := r.loops.At(rng.IntN(r.loops.Len()))
	switch n := rng.IntN(100); {
	case n < 10:
		r.submit(l, rng)
	case n < 15:
		if f, ok := sample(r, rng, &r.futures); ok {
			f.Cancel()
		}
	case n < 22:
		r.schedule(l, rng)
	case n < 27:
		if t, ok := sample(r, rng, &r.timers); ok {
			t.disturb(rng)
		}
	case n < 28:
		follow(r, l.RebuildPoller())
	case n < 33 && !r.patient: // such a connection may stop reading for good
		r.dial(l, rng)
	case n < 40:
		r.async(l, rng, (*routine).wander)
	case n < 42:
		r.async(l, rng, (*routine).converse)
	case n < 44:
		r.hold(l, rng)
	case n < 45:
		r.onQuiet(l, rng)
	case n < 51:
		r.useKey(rng)
	case n < 55:
		r.useActor(l, rng)
	case n < 59:
		r.addItem()
	default:
		if e, ok := sample(r, rng, &r.ends); ok {
			e.act(l, rng)
		}
	}
}

// sample returns one of the latest things in a list that r.mu guards.
func sample[T any](r *round, rng *rand.Rand, list *[]T) (v T, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(*list); n > 0 {
		return (*list)[n-1-rng.IntN(min(n, 12))], true
	}
	return v, false
}

func remember[T any](r *round, list *[]T, v T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, v)
}

// follow enters a future in the books, with a listener that must run once.
func follow[T any](r *round, f *promise.Future[T]) {
	var runs atomic.Int32
	r.listened.Add(1)
	f.OnComplete(func(T, error) {
		runs.Add(1)
		r.listened.Done()
	})
	remember[interface{ Cancel() bool }](r, &r.futures, f)
	r.enter("listeners", func() error { return expect(f.IsDone() && runs.Load() == 1, "a listener ran %d times", runs.Load()) })
}

func (r *round) submit(l *loop.Loop, rng *rand.Rand) {
	dice, delay := rng.IntN(20), time.Duration(rng.IntN(2000))*time.Microsecond
	var runs atomic.Int32
	fn := func() (int, error) {
		r.on(l)
		runs.Add(1)
		r.misbehave(dice)
		return dice, nil
	}
	var f *promise.Future[int]
	switch rng.IntN(3) {
	case 0:
		f = executor.SubmitAfter(l, delay, fn)
	case 1:
		f = executor.Go(context.Background(), l, func(context.Context) (int, error) {
			runs.Add(1)
			return dice, nil
		})
	default:
		f = executor.Submit(l, fn)
		r.submitted.Add(1)
	}
	follow(r, f)
	follow(r, scheduled.Timeout(l, promise.Map(f, func(v int) (int, error) { return v, nil }), delay))
	r.enter("results", func() error {
		v, err := f.Result()
		return expect(err == nil && v == dice && runs.Load() == 1 || err != nil && runs.Load() <= 1, "%v, %v after %d runs", v, err, runs.Load())
	})
}

type timer struct {
	*scheduled.Timer
	runs       atomic.Int32
	canceledAt atomic.Int32 // one more than runs was just after a Cancel that returned true
}

func (r *round) schedule(l *loop.Loop, rng *rand.Rand) {
	t, dice, repeats := new(timer), rng.IntN(30), rng.IntN(4) == 0
	delay := time.Duration(1+rng.IntN(3000)) * time.Microsecond
	task := func() {
		r.on(l)
		t.runs.Add(1)
		r.misbehave(dice)
	}
	var err error
	if repeats {
		t.Timer, err = l.ScheduleWithFixedDelay(delay, delay, task)
	} else {
		t.Timer, err = l.Schedule(delay, task)
	}
	assert.True(r.t, err == nil || l.State() >= executor.ShuttingDown, err)
	remember(r, &r.timers, t)
	follow(r, t.Future())
	r.enter("timers", func() error {
		_, err := t.Future().Result()
		runs, canceledAt := t.runs.Load(), t.canceledAt.Load()
		if repeats { // one run may have been under way
			return expect(err != nil && (canceledAt == 0 || runs <= canceledAt), "%d runs, canceled at %d: %v", runs, canceledAt-1, err)
		}
		return expect(runs <= 1 && (err != nil || runs == 1) && (canceledAt == 0 || runs == 0), "%d runs, canceled at %d: %v", runs, canceledAt-1, err)
	})
}

func (t *timer) disturb(rng *rand.Rand) {
	if rng.IntN(2) == 0 {
		t.Reschedule(time.Duration(rng.IntN(1000)) * time.Microsecond)
	} else if t.Cancel() {
		t.canceledAt.Store(t.runs.Load() + 1)
	}
}
