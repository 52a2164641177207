//go:build linux

package tasks

import (
	"math/rand/v2"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
)

// delays returns the same series in every run, spread evenly from least to twice that.
func delays(least time.Duration) func() time.Duration {
	random := rand.New(rand.NewPCG(1, 2))
	return func() time.Duration { return least + time.Duration(random.Int64N(int64(least))) }
}

// timers schedules and cancels, on the runner, while size other timers are pending.
func (b bench) timers() stats.Sample {
	r, delay := b.start(short), delays(time.Hour)
	never := func() { panic("a timer fired an hour early") }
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
