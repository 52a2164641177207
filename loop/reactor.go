package loop

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A reactor is what a loop plugs into its executor: a [seam.IO], and with a poller a [seam.Waiter] too.
type reactor struct {
	// Fixed at construction.
	loop    *Loop
	core    seam.Core[executor.Service]
	host    seam.Host
	tracer  seam.Tracer
	poller  *transport.Poller // or nil
	network transport.Network
	timers  *timers.Queue // for housekeeping, which is not activity and runs no user's code

	maxBuffered int64

	// For any goroutine.
	ioRatio    atomic.Int32
	aborted    atomic.Int64 // channels that the shutdown has cut
	meters     meters
	handshakes handshakes
	hook       sync.Once
	unreaped   sync.WaitGroup // closed endpoints whose goroutines have yet to end
	updates    worklist       // have statusUpdateDue
	notified   worklist       // have statusNotified

	// Only the loop uses these.
	channels  list.List[kind]
	parting   list.List[kind] // closed, and waiting for their routines of Serve
	stage     seam.Stage
	announced bool // the tasks that were accepted before the shutdown began have run
	found     bool // Poll found events that Serve has yet to see
	serving   bool
	servingAt time.Duration
	passes    int  // that this Flush has begun
	failing   bool // the poller's last answer was an error
	refusing  bool // it refused the last channel, and that is logged
	caller    caller
	scratch   scratch
	batch     *batch // nil unless the poller batches transfers
}

// Updating one channel may give another something to do, as in a proxy. Flush follows that this far.
const maxPasses = 4

func (r *reactor) init(l *Loop) {
	seams := seam.Of(l.Executor)
	r.loop, r.core, r.host, r.tracer = l, seams.Core, seams.Host, seams.Tracer
	r.timers = timers.NewQueue(timers.Owner{
		Host:  r.host,
		Exact: r.tracer != nil,
		Due:   func() {},
		Admit: func(bool) error { return nil },
		Wake:  r.core.Wake,
		Call:  func(fn func(), _ func(error)) { fn() },
	})
	r.caller.init(r.core.Call, r.core.Local())
	if r.poller != nil && r.poller.Backend() == netpoll.IOUring {
		r.batch = new(batch)
	}
}

func (r *reactor) now() time.Duration { return r.host.Elapsed() }

func (r *reactor) enlist(w *worklist, ch *channel) {
	if w.add(ch) {
		r.core.Wake()
	}
}

func (r *reactor) Deadline() time.Duration {
	if r.updates.waiting.Load() || r.notified.waiting.Load() {
		return 0
	}
	return r.timers.Deadline()
}

func (r *reactor) Poll() bool {
	if r.poller != nil && r.poller.Len() > 0 {
		r.notePoll(r.poller.Poll())
	}
	return r.found || r.notified.waiting.Load()
}

func (r *reactor) Sleep(timeout time.Duration) {
	const pause = 10 * time.Millisecond
	if timeout == seam.Never {
		timeout = -1
	}
	if r.notePoll(r.poller.Wait(timeout)); r.failing {
		time.Sleep(pause) // it cannot wait, and must not spin
	}
}

func (r *reactor) Wake() { r.poller.Wake() }

func (r *reactor) notePoll(found bool, err error) {
	if err != nil && !r.failing {
		r.loop.Logger().Error("eddy: the poller is failing; trying again", "error", err)
	}
	r.found, r.failing = found, err != nil
}

func (r *reactor) Serve() time.Duration {
	if !r.serving {
		if deadline := r.timers.Deadline(); deadline != seam.Never {
			if now := r.now(); deadline <= now {
				r.timers.SetAside(now)
				r.timers.RunDue()
			}
		}
		if notified := r.notified.take(); !notified && !r.found {
			return seam.MinTaskBudget
		}
		r.serving, r.servingAt = true, r.now()
	}
	r.batch.deliver(r)
	for ch := r.notified.next(); ch != nil; ch = r.notified.next() {
		ch.serveNotified(r)
	}
	for r.found {
		if sink, events, ok := r.poller.Next(); ok {
			sink.Ready(events)
		} else {
			r.found = false
		}
	}
	r.batch.receive(r)
	r.serving = false
	return taskBudget(r.now()-r.servingAt, int(r.ioRatio.Load()))
}

func taskBudget(ioTime time.Duration, ratio int) time.Duration {
	share := min(ioTime, time.Hour) * time.Duration(100-ratio) / time.Duration(ratio)
	return min(max(share, seam.MinTaskBudget), seam.MaxTaskBudget)
}

func (r *reactor) Flush() {
	for {
		for ch := r.updates.next(); ch != nil; ch = r.updates.next() {
			ch.update(r)
		}
		if r.keepUnderLimit(); r.passes == maxPasses || !r.updates.take() {
			r.passes = 0
			return
		}
		r.passes++
		r.batch.send(r, r.updates.taken)
	}
}

// beforeSending runs the AfterTurn tasks that ch's bytes have to follow.
func (r *reactor) beforeSending(ch *channel) {
	if r.core.OwesEndings() {
		ch.requestUpdate() // a task may end the goroutine, and this update with it
		r.core.RunEndings()
	}
}

func (r *reactor) Close() (aborted int, err error) {
	r.unreaped.Wait()
	r.scratch.release()
	r.batch = nil
	return int(r.aborted.Load()), r.closePoller()
}

func (r *reactor) closePoller() error {
	if r.poller == nil {
		return nil
	}
	return r.poller.Close()
}
