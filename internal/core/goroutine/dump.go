package goroutine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The runtime gives another goroutine's stack only in a dump of them all, which stops the world. So the process has
// one account of those dumps: one serves every request that is waiting, and the next may begin only after a rest.
//
// The account has no goroutine, timer or channel, which would belong to one testing/synctest bubble or to none. In
// a bubble a dump takes no time, so no rest follows it.
var dumps struct {
	mu                  sync.Mutex // held during a dump
	waiting             []*Request
	restFrom, restUntil time.Time
}

// restFactor is how many times longer than a dump the rest after it is. Dumps then take a tenth of the time at most.
const restFactor = 9

// A Request asks for the stack trace of one goroutine, or of the coroutine that it has resumed. Its maker calls Poll until that asks for no more waiting.
type Request struct {
	Number uint64 // of the goroutine

	withdrawn atomic.Bool

	// Guarded by dumps.mu.
	listed, served bool
	trace          []byte
	suspended      map[string]int
}

// Withdraw says that a trace taken from now on would be of no use. It never blocks.
func (r *Request) Withdraw() { r.withdrawn.Store(true) }

// Poll returns the trace, or else how long to wait before the next call. It returns neither if the request was
// withdrawn before a dump, or the goroutine has exited.
func (r *Request) Poll() (trace []byte, wait time.Duration) {
	dumps.mu.Lock()
	defer dumps.mu.Unlock()
	if r.served || r.withdrawn.Load() {
		return r.trace, 0
	}
	if !r.listed {
		r.listed, dumps.waiting = true, append(dumps.waiting, r)
	}
	start := time.Now()
	if !start.Before(dumps.restFrom) && start.Before(dumps.restUntil) { // a bubble's time is long before both
		return nil, dumps.restUntil.Sub(start)
	}
	serveWaitingLocked()
	if took := time.Since(start); took > 0 {
		dumps.restFrom, dumps.restUntil = start, start.Add((1+restFactor)*took)
	}
	return r.trace, 0
}

// Suspended counts the goroutine's other coroutines by where they wait, once Poll has returned a trace.
func (r *Request) Suspended() map[string]int {
	dumps.mu.Lock()
	defer dumps.mu.Unlock()
	return r.suspended
}

func serveWaitingLocked() {
	waiting := slices.DeleteFunc(dumps.waiting, func(r *Request) bool { return r.withdrawn.Load() })
	dumps.waiting = nil
	picture := TakePicture()
	for _, r := range waiting {
		r.served = true
		r.trace, r.suspended = picture.Of(r.Number)
	}
}
