package loop

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/netpoll"
)

// Stats is a snapshot of a loop's counters, or the sum over a group. It encodes as JSON.
type Stats struct {
	executor.Stats

	Backend  netpoll.Backend // empty if the loop has no poller
	Rebuilds uint64          // of the poller

	Channels     int    // of every kind, that are registered now
	Accepted     uint64 // connections, by this loop's listeners
	BytesRead    uint64
	BytesWritten uint64

	// A connection is counted on the loop that has it at the time, so one that moves opens on one and closes on another.
	Opened     uint64 // connections that have had OnOpen
	Closed     Closes // those that have had OnClose too
	Buffered   int    // bytes, as [Config.MaxBuffered] counts them
	Unwritable int    // connections that are above HighWater now

	Handshakes       int    // of TLS, that are under way
	FailedHandshakes uint64 // have ended with an error
}

// Closes counts connections by the error that OnClose got.
type Closes struct {
	Clean     uint64 // none
	Broken    uint64 // the transport failed, as at a reset, or the input ended too soon
	TimedOut  uint64 // an idle timeout, CloseTimeout, or that of a handshake or a drain
	OverLimit uint64 // MaxInput, MaxOutput, MaxBuffered, or the limit of a frame or a broadcast
	Shutdown  uint64 // the timeout of a shutdown
	Other     uint64 // such as a panic, or the cause given to Abort
}

type closes struct{ clean, broken, timedOut, overLimit, shutdown, other atomic.Uint64 }

func (k *closes) of(cause error) *atomic.Uint64 {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(cause, target) })
	}
	switch _, fromKernel := errors.AsType[syscall.Errno](cause); {
	case cause == nil:
		return &k.clean
	case is(executor.ErrShutdown):
		return &k.shutdown
	case is(os.ErrDeadlineExceeded):
		return &k.timedOut
	case is(ErrInputLimit, ErrOutputLimit, ErrBufferLimit, ErrFrameTooLarge):
		return &k.overLimit
	case fromKernel || is(io.ErrUnexpectedEOF, io.ErrClosedPipe):
		return &k.broken
	}
	return &k.other
}

func (k *closes) load() Closes {
	return Closes{k.clean.Load(), k.broken.Load(), k.timedOut.Load(), k.overLimit.Load(), k.shutdown.Load(), k.other.Load()}
}

type meters struct {
	channels, buffered, unwritable, handshakes        atomic.Int64
	accepted, read, written, opened, failedHandshakes atomic.Uint64
	closed                                            closes
}

// Stats returns a snapshot of the loop's counters.
func (l *Loop) Stats() Stats {
	r := &l.reactor
	s := Stats{
		Stats:        l.Executor.Stats(),
		Channels:     int(r.meters.channels.Load()),
		Accepted:     r.meters.accepted.Load(),
		BytesRead:    r.meters.read.Load(),
		BytesWritten: r.meters.written.Load(),

		Closed:           r.meters.closed.load(),
		Opened:           r.meters.opened.Load(),
		Buffered:         int(r.meters.buffered.Load()),
		Unwritable:       int(r.meters.unwritable.Load()),
		Handshakes:       int(r.meters.handshakes.Load()),
		FailedHandshakes: r.meters.failedHandshakes.Load(),
	}
	if r.poller != nil {
		s.Backend, s.Rebuilds = r.poller.Backend(), r.poller.Rebuilds()
	}
	return s
}
