package goroutine

import (
	"bytes"
	"iter"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// The runtime gives another goroutine's stack only in a dump of them all, which stops the world. So the process has
// one account of those dumps: one serves every request that is waiting, and the next may begin only after a rest.
//
// The account has no goroutine, timer or channel, which would belong to one testing/synctest bubble or to none. In
// a bubble a dump takes no time, so it adds nothing to the account.
var dumps struct {
	total atomic.Int64 // the time that they have taken; written under mu

	mu                  sync.Mutex // held during a dump
	waiting             []*Request
	restFrom, restUntil time.Time
}

// restFactor is how many times longer than a dump the rest after it is. Dumps then take a tenth of the time at most.
const restFactor = 9

// DumpTime returns how long the finished dumps have taken in all. It never blocks.
func DumpTime() time.Duration { return time.Duration(dumps.total.Load()) }

// AwaitDumpTime is [DumpTime] once the dump that is under way, if any, has finished.
func AwaitDumpTime() time.Duration {
	dumps.mu.Lock()
	defer dumps.mu.Unlock()
	return DumpTime()
}

// A Request asks for the stack trace of one goroutine, or of the coroutine that it has resumed. Its maker calls Poll until that asks for no more waiting.
type Request struct {
	Number uint64 // of the goroutine

	withdrawn atomic.Bool

	// Guarded by dumps.mu.
	listed, served bool
	trace          []byte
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
		dumps.total.Add(int64(took))
		dumps.restFrom, dumps.restUntil = start, start.Add((1+restFactor)*took)
	}
	return r.trace, 0
}

func serveWaitingLocked() {
	wanted := make(map[string][]*Request, len(dumps.waiting))
	for _, r := range dumps.waiting {
		if r.served = true; !r.withdrawn.Load() {
			number := strconv.FormatUint(r.Number, 10)
			wanted[number] = append(wanted[number], r)
		}
	}
	dumps.waiting = nil
	for number, trace := range atWork(Stacks()) {
		for _, r := range wanted[number] {
			r.trace = bytes.Clone(trace)
		}
	}
}

// atWork yields the traces of a dump by their goroutines' numbers. A goroutine that has resumed a coroutine shows
// only that call. So a coroutine that is at work is yielded too, afterwards, for each goroutine that it descends from.
func atWork(dump []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		creators, running := map[string]string{}, map[string][]byte{}
		for trace := range bytes.SplitSeq(dump, []byte("\n\n")) {
			number, state, _ := bytes.Cut(bytes.TrimPrefix(trace, []byte("goroutine ")), []byte(" "))
			if !yield(string(number), trace) {
				return
			}
			if _, origin, ok := bytes.Cut(trace, []byte("\ncreated by iter.Pull")); ok {
				origin, _, _ = bytes.Cut(origin, []byte("\n"))
				creators[string(number)] = string(origin[bytes.LastIndexByte(origin, ' ')+1:])
				if !bytes.HasPrefix(state, []byte("[coroutine")) {
					running[string(number)] = trace
				}
			}
		}
		for number, trace := range running {
			for creator, ok := creators[number]; ok; creator, ok = creators[creator] {
				if !yield(creator, trace) {
					return
				}
			}
		}
	}
}
