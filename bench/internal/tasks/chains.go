//go:build linux

package tasks

import (
	"fmt"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/promise"
)

// chain runs tasks of which each queues the next.
func (b bench) chain() stats.Sample {
	r, ran := b.start(short), new(counter)
	return b.measure(func(end time.Time) int {
		done := make(chan int)
		var hop func()
		hop = func() {
			if ran.add(); ran.n%batch == 0 && time.Until(end) <= 0 {
				done <- ran.n
				return
			}
			must(r.execute(hop))
		}
		must(r.execute(hop))
		return ran.expect(r, <-done)
	})
}

// stages is how many times a value is mapped.
const stages = 8

func increment(n int) (int, error) { return n + 1, nil }

func checkMapped(input, output int) {
	if output != input+stages {
		panic(fmt.Sprintf("%d stages made %d of %d", stages, output, input))
	}
}

// maps builds a chain of stages, and sends one value through it, again and again. In "stage-allocs" the source of
// the value counts as a stage, since it is a future or a channel as the others are.
func (b bench) maps() stats.Sample {
	work := repeat(mapOnGoroutines)
	if b.subject != Channel {
		work = b.start(short).mapFutures
	}
	sample := b.measure(work)
	sample["stage-allocs"] = sample["allocs"] / (stages + 1)
	return sample
}

// mapFutures has the last stage of each chain queue the task that checks it and builds the next.
func (r runner) mapFutures(end time.Time) (chains int) {
	var (
		done  = make(chan struct{})
		last  *promise.Future[int]
		check func()
	)
	finish := func(n int) (int, error) { return n + 1, r.eddy.Execute(check) }
	build := func() {
		source := promise.New[int](r.eddy)
		last = source.Future()
		for range stages - 1 {
			last = promise.Map(last, increment)
		}
		last = promise.Map(last, finish)
		source.Resolve(chains)
	}
	check = func() {
		output, err := last.Result()
		must(err)
		checkMapped(chains, output)
		if chains++; chains%batch == 0 && time.Until(end) <= 0 {
			close(done)
			return
		}
		build()
	}
	must(r.execute(build))
	<-done
	return chains
}

func mapOnGoroutines() (chains int) {
	for input := range batch {
		source := make(chan int, 1)
		last := source
		for range stages {
			in, out := last, make(chan int, 1)
			go func() { out <- <-in + 1 }()
			last = out
		}
		source <- input
		checkMapped(input, <-last)
	}
	return batch
}
