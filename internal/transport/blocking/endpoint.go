// Package blocking is the transport of whatever offers only calls that block: any net.Conn, net.Listener or
// net.PacketConn, and files. Goroutines make those calls, a bounded amount ahead of the channel, and stop when it
// stops asking.
package blocking

import (
	"context"
	"io/fs"
	"net"
	"os"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// patience is how long a loop waits for the goroutines of a closed endpoint. Closing does not end every call: a
// read from a terminal stays blocked.
const patience = time.Second

// An endpoint is a sink, and the goroutines that report to it.
type endpoint struct {
	mu      sync.Mutex // also guards the struct around it, and is never held in a call that blocks
	sink    transport.Sink
	closed  bool
	running int
	reaped  func() // called when the last goroutine of a closed endpoint ends; or nil
}

func (*endpoint) Want(netpoll.Events) error { return nil }

func (e *endpoint) Detach() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sink = nil
}

// attach begins the reports, and calls start with mu held.
func (e *endpoint) attach(sink transport.Sink, start func()) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sink = sink
	e.notify(netpoll.Readable | netpoll.Writable)
	start()
	return nil
}

// The callers of the methods below hold mu.

func (e *endpoint) notify(events netpoll.Events) {
	if e.sink != nil {
		e.sink.Notify(events)
	}
}

// spawnLocked runs work on a goroutine, with mu held.
func (e *endpoint) spawnLocked(work func()) {
	e.running++
	go func() {
		pprof.SetGoroutineLabels(context.Background()) // in place of the loop's
		e.mu.Lock()
		defer e.mu.Unlock()
		work()
		if e.running--; e.running == 0 && e.reaped != nil {
			e.reaped()
		}
	}()
}

// unlocked makes a call that may block.
func (e *endpoint) unlocked(call func()) {
	e.mu.Unlock()
	defer e.mu.Lock()
	call()
}

// closeAside calls closer on a goroutine. wait is called without mu, and gives up on a call that takes too long.
func (e *endpoint) closeAside(closer func() error) (wait func() error) {
	closed := make(chan error, 1)
	e.spawnLocked(func() { e.unlocked(func() { closed <- closer() }) })
	return func() error {
		select {
		case err := <-closed:
			return bare(err)
		case <-time.After(patience):
			return nil
		}
	}
}

// retire ends the reports, and has the loop wait for the goroutines. None is started afterwards.
func (e *endpoint) retire() {
	if reaper, ok := e.sink.(transport.Reaper); ok && e.running > 0 {
		done := sync.OnceFunc(reaper.Reap())
		timer := time.AfterFunc(patience, done)
		e.reaped = func() {
			timer.Stop()
			done()
		}
	}
	e.sink, e.closed = nil, true
}

// bare strips the operation and addresses from an error, since the channel adds its own.
//
//nolint:errorlint // only the outermost layer is meant
func bare(err error) error {
	switch e := err.(type) {
	case *net.OpError:
		if e.Net != "" { // crypto/tls has none, and its Op says which side raised an alert
			return e.Err
		}
	case *fs.PathError:
		return os.NewSyscallError(e.Op, e.Err)
	}
	return err
}
