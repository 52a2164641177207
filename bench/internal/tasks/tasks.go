//go:build linux

package tasks

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

const (
	burst = 100_000 // tasks that the producers submit before they wait for the last
	short = 1024    // the capacity of a queue that never holds much
	batch = 256     // operations between two looks at the clock
)

// A bench is one measurement.
type bench struct {
	subject  string
	size     int // what the workload says it is
	duration time.Duration
	warm     func() error
}

var workloads = map[string]func(bench) stats.Sample{
	"execute":       bench.execute,
	"chain":         bench.chain,
	"actors":        bench.actors,
	"keyed-memory":  bench.keyedMemory,
	"keyed-ring":    bench.keyedRing,
	"keyed-flood":   bench.keyedFlood,
	"maps":          bench.maps,
	"routines":      bench.routines,
	"queues":        bench.queues,
	"async":         bench.async,
	"scope":         bench.scope,
	"block":         bench.block,
	"await-go":      bench.awaitGo,
	"owner":         bench.owner,
	"suspended":     bench.suspended,
	"timer-batch":   bench.timerBatch,
	"backlog":       bench.backlog,
	"pingpong":      bench.pingPong,
	"submit":        bench.submit,
	"timers":        bench.timers,
	"lateness":      bench.lateness,
	"wake":          bench.wake,
	"light":         bench.light,
	"busy-light":    bench.busyLight,
	"busy-pingpong": bench.busyPingPong,
}

// Run warms a workload up, and measures it for about the duration. It calls warm between the two, and panics if
// the subject misbehaves.
func Run(workload, subject string, size int, duration time.Duration, warm func() error) (stats.Sample, error) {
	run, ok := workloads[workload]
	if !ok {
		return nil, fmt.Errorf("no workload %q", workload)
	}
	return run(bench{subject, size, duration, warm}), nil
}

func (b bench) start(capacity int) runner {
	r, err := newRunner(b.subject, capacity)
	must(err)
	return r
}

// measure calls work twice: to warm up, and to be timed. It works until about the end, and says how much it did.
func (b bench) measure(work func(end time.Time) (ops int)) stats.Sample {
	runtime.GC()
	work(time.Now().Add(b.duration / 4))
	must(b.warm())
	allocations, cpu, start := child.OwnAllocations(), child.OwnCPU(), time.Now()
	ops := float64(work(start.Add(b.duration)))
	elapsed, cpu := time.Since(start), child.OwnCPU()-cpu
	return stats.Sample{
		"rate":   ops / elapsed.Seconds(),
		"time":   float64(elapsed) / ops,
		"cpu":    float64(cpu) / ops,
		"core":   float64(cpu) / float64(elapsed),
		"allocs": (child.OwnAllocations() - allocations) / ops,
	}
}

// repeat makes work of a step, which is taken at least once.
func repeat(step func() (ops int)) func(end time.Time) int {
	return func(end time.Time) int {
		ops := step()
		for time.Now().Before(end) {
			ops += step()
		}
		return ops
	}
}

// A counter has cache lines to itself, so that counting does not slow down a producer that reads what is next to it.
type counter struct {
	_ [128]byte
	n int
	_ [128]byte
}

func (c *counter) add() { c.n++ }

// expect waits for what r has queued, checks that it counted to n, and starts again from zero.
func (c *counter) expect(r runner, n int) int {
	r.do(func() {
		if c.n != n {
			panic(fmt.Sprintf("%d of %d tasks ran", c.n, n))
		}
		c.n = 0
	})
	return n
}

func (r runner) flood(n int, task func()) {
	for range n {
		must(r.execute(task))
	}
}

// execute has size producers.
func (b bench) execute() stats.Sample {
	r, ran, each := b.start(burst), new(counter), burst/b.size
	return b.measure(repeat(func() int {
		var producers sync.WaitGroup
		for range b.size {
			producers.Go(func() { r.flood(each, ran.add) })
		}
		producers.Wait()
		return ran.expect(r, each*b.size)
	}))
}

// backlog queues size tasks behind one that blocks, and then lets them run.
func (b bench) backlog() stats.Sample {
	r, ran, gate := b.start(b.size+1), new(counter), make(chan struct{})
	return b.measure(repeat(func() int {
		must(r.execute(func() { <-gate }))
		r.flood(b.size, ran.add)
		gate <- struct{}{}
		return ran.expect(r, b.size)
	}))
}

func (b bench) pingPong() stats.Sample { return b.measure(b.rally()) }

// rally returns work that sends a message back and forth between two runners, and counts the round trips.
func (b bench) rally() func(end time.Time) int {
	here, there := b.start(short), b.start(short)
	return func(end time.Time) int {
		trips, done := new(counter), make(chan struct{})
		var ping func()
		pong := func() { must(here.execute(ping)) }
		ping = func() {
			if trips.add(); trips.n%16 == 0 && time.Until(end) <= 0 {
				close(done)
				return
			}
			must(there.execute(pong))
		}
		must(there.execute(pong))
		<-done
		return trips.n
	}
}

func (b bench) submit() stats.Sample {
	ran, calls := new(counter), new(counter)
	call := b.start(short).caller(func() (int, error) {
		ran.add()
		return ran.n, nil
	})
	return b.measure(repeat(func() int {
		for range batch {
			got, err := call()
			must(err)
			if calls.add(); got != calls.n {
				panic(fmt.Sprintf("call %d returned %d", calls.n, got))
			}
		}
		return batch
	}))
}
