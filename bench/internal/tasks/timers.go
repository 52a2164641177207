//go:build linux

package tasks

import (
	"math/rand/v2"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/scheduled"
)

// delays returns the same series in every run, spread evenly from least to twice that.
func delays(least time.Duration) func() time.Duration {
	random := rand.New(rand.NewPCG(1, 2))
	return func() time.Duration { return least + time.Duration(random.Int64N(int64(least))) }
}

func never() { panic("a timer fired an hour early") }

// timers schedules and cancels, on the runner, while size other timers are pending.
func (b bench) timers() stats.Sample {
	r, delay := b.start(short), delays(time.Hour)
	r.do(func() {
		for range b.size {
			must(r.schedule(delay(), never))
		}
	})
	return b.measure(func(end time.Time) (ops int) {
		done := make(chan struct{})
		var step func()
		step = func() {
			for range batch {
				if !r.scheduleAndCancel(delay(), never) {
					panic("a pending timer could not be canceled")
				}
			}
			if ops += batch; time.Now().Before(end) {
				must(r.execute(step))
			} else {
				close(done)
			}
		}
		must(r.execute(step))
		<-done
		return ops
	})
}

// timerBatch sets size timers on the runner, and then cancels them all.
func (b bench) timerBatch() stats.Sample {
	r := b.start(short)
	var task func()
	if r.eddy == nil {
		task = setAndCancel(b.size, func(d time.Duration) *time.Timer { return time.AfterFunc(d, never) }, (*time.Timer).Stop)
	} else {
		task = setAndCancel(b.size, func(d time.Duration) *scheduled.Timer {
			timer, err := r.eddy.Schedule(d, never)
			must(err)
			return timer
		}, (*scheduled.Timer).Cancel)
	}
	return b.measure(repeat(func() int {
		r.do(task)
		return b.size
	}))
}

func setAndCancel[T any](n int, set func(time.Duration) *T, cancel func(*T) bool) (task func()) {
	timers, delay := make([]*T, n), delays(time.Hour)
	return func() {
		for i := range timers {
			timers[i] = set(delay())
		}
		for _, timer := range timers {
			if !cancel(timer) {
				panic("a pending timer could not be canceled")
			}
		}
		clear(timers)
	}
}

// lateness runs a chain of timers, each set by the one before.
func (b bench) lateness() stats.Sample {
	r, delay := b.start(short), delays(time.Millisecond)
	return b.latencies(func(end time.Time) (late []time.Duration) {
		done := make(chan struct{})
		var arm func()
		arm = func() {
			d := delay()
			due := time.Now().Add(d)
			must(r.schedule(d, func() {
				if late = append(late, time.Since(due)); due.Before(end) {
					arm()
				} else {
					close(done)
				}
			}))
		}
		must(r.execute(arm))
		<-done
		return late
	})
}
