//go:build linux

package tasks

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
)

// latencies is measure for work that times its own operations.
func (b bench) latencies(work func(end time.Time) []time.Duration) stats.Sample {
	var times []time.Duration
	sample := b.measure(func(end time.Time) int {
		times = work(end)
		return len(times)
	})
	maps.Copy(sample, stats.Latencies(times))
	return sample
}

// wake times how long a goroutine takes to run after a task has woken it. There is a runner for every P, and each
// has just had a task, so that one which keeps its P while it sleeps leaves the goroutine none.
func (b bench) wake() stats.Sample {
	runners := make([]runner, runtime.GOMAXPROCS(0))
	for i := range runners {
		runners[i] = b.start(short)
	}
	woken := make(chan time.Time, 1)
	return b.latencies(func(end time.Time) (waits []time.Duration) {
		for len(waits) == 0 || time.Now().Before(end) {
			time.Sleep(time.Millisecond)
			for _, r := range runners[1:] {
				must(r.execute(func() {}))
			}
			must(runners[0].execute(func() { woken <- time.Now() }))
			at := <-woken
			waits = append(waits, time.Since(at))
		}
		return waits
	})
}

func (b bench) light() stats.Sample { return b.latencies(b.start(short).trickle) }

// trickle submits a task for every millisecond until the end, and returns how long each waited to start.
func (r runner) trickle(end time.Time) (waits []time.Duration) {
	for due, more := time.Now(), true; more; more = due.Before(end) {
		due = due.Add(time.Millisecond)
		time.Sleep(time.Until(due))
		submitted := time.Now()
		must(r.execute(func() { waits = append(waits, time.Since(submitted)) }))
	}
	r.do(func() {})
	return waits
}

func (b bench) busyLight() stats.Sample { return b.amongBusy(b.light) }

func (b bench) busyPingPong() stats.Sample { return b.amongBusy(b.pingPong) }

// amongBusy runs a workload while every P has other work, and adds how much of its usual rate that work kept.
func (b bench) amongBusy(workload func() stats.Sample) (sample stats.Sample) {
	alone := compute(func() { time.Sleep(b.duration / 2) })
	shared := compute(func() { sample = workload() })
	sample["others"] = shared / alone
	return sample
}

// compute keeps every P busy during a call, with goroutines that yield after each piece of some tens of
// microseconds, as those that serve requests do. It returns the pieces done in a second.
func compute(during func()) float64 {
	var (
		stop    atomic.Bool
		pieces  atomic.Int64
		workers sync.WaitGroup
	)
	start := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var random rand.PCG
			for more := true; more; more = !stop.Load() {
				for range 20_000 {
					random.Uint64()
				}
				pieces.Add(1)
				runtime.Gosched()
			}
		})
	}
	during()
	stop.Store(true)
	workers.Wait()
	return float64(pieces.Load()) / time.Since(start).Seconds()
}
