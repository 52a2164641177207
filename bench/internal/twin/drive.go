//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// The harness builds examples/webhooks with this file added, so it may use nothing of package bench.
//
// With BENCH_PROFILE the program writes a CPU profile until its input ends. With BENCH_IDLE, a duration, it does not serve, but
// measures itself for so long with a sender that does nothing.
func init() {
	if name := os.Getenv("BENCH_PROFILE"); name != "" {
		file, err := os.Create(name)
		if err != nil || pprof.StartCPUProfile(file) != nil {
			log.Fatal("no profile: ", err)
		}
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			pprof.StopCPUProfile()
			os.Exit(0)
		}()
	}
	if length, err := time.ParseDuration(os.Getenv("BENCH_IDLE")); err == nil {
		go driveIdle(length) // since the main goroutine is locked to its thread until init has returned
		select {}
	}
}

// A window has a value for each event that is not yet in the log.
type window chan struct{}

func (w window) Write(lines []byte) (int, error) {
	for range bytes.Count(lines, []byte(`"delivered":true`)) {
		<-w
	}
	return len(lines), nil
}

func driveIdle(length time.Duration) {
	unlogged := make(window, 500)
	accept := startIdle(config{accepted: 1000, atOnce: 16, attempts: 5, timeout: 10 * time.Second, grace: time.Second}, unlogged)
	var events []event
	for i := range 100 {
		events = append(events, event{ID: "id", Customer: "customer" + strconv.Itoa(i), Body: `{"paid":20}`})
	}
	produce := func(d time.Duration) float64 {
		var sent atomic.Int64
		var producers sync.WaitGroup
		end := time.Now().Add(d)
		for range 32 {
			producers.Go(func() {
				for more := true; more; more = time.Until(end) > 0 {
					unlogged <- struct{}{}
					if err := accept(events[sent.Add(1)%int64(len(events))]); err != nil {
						log.Fatal(err)
					}
				}
			})
		}
		producers.Wait()
		return float64(sent.Load())
	}
	usage := func() (cpu time.Duration, allocations float64) {
		var r syscall.Rusage
		var m runtime.MemStats
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &r) // fails only for a bad pointer
		runtime.ReadMemStats(&m)
		return time.Duration(r.Utime.Nano() + r.Stime.Nano()), float64(m.Mallocs)
	}
	produce(length / 4)
	cpuBefore, before := usage()
	n := produce(length)
	cpu, after := usage()
	fmt.Printf(`sample {"efficiency": %f, "allocs": %f}`+"\n", n/max(cpu-cpuBefore, 1).Seconds(), (after-before)/n)
}
