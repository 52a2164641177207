package spin

import (
	"runtime/metrics"
	"sync"
)

var crowd = struct {
	mu     sync.Mutex
	sample [1]metrics.Sample
}{sample: [1]metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}}

// Crowd returns how many goroutines are waiting for a P. It takes some hundreds of nanoseconds, and fails rather than
// wait for another caller.
func Crowd() (n int, ok bool) {
	if !crowd.mu.TryLock() {
		return 0, false
	}
	defer crowd.mu.Unlock()
	metrics.Read(crowd.sample[:])
	return int(crowd.sample[0].Value.Uint64()), true
}
