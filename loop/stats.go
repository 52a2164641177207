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

	// Backend is the kind of poller. It is empty if the loop has none.
	Backend netpoll.Backend

	// Rebuilds counts the times that the poller was rebuilt.
	Rebuilds uint64

	// Channels is the number of channels of every kind that are registered now.
	Channels int

	// Accepted counts the connections that this loop's listeners have taken.
	Accepted uint64

	// BytesRead counts the bytes that the channels have received.
	BytesRead uint64

	// BytesWritten counts the bytes that they have sent.
	BytesWritten uint64

	// Opened counts the connections that have had OnOpen. One that moves opens on one loop and closes on another.
	Opened uint64

	// Closed counts those that have had OnClose too, by its error.
	Closed Closes

	// Buffered is the number of bytes held now, as [Config.MaxBuffered] counts them.
	Buffered int

	// Unwritable is the number of connections that are above HighWater now.
	Unwritable int

	// Handshakes is the number of TLS handshakes that are under way.
	Handshakes int

	// FailedHandshakes counts those that have ended with an error.
	FailedHandshakes uint64
}

// Closes counts connections by the error that OnClose got.
type Closes struct {
	// Clean counts those that had no error.
	Clean uint64

	// Broken counts those whose transport failed, as at a reset, or whose input ended too soon.
	Broken uint64

	// TimedOut counts those that met an idle timeout, CloseTimeout, or the timeout of a handshake or a drain.
	TimedOut uint64

	// OverLimit counts those that passed MaxInput, MaxOutput, MaxBuffered, or the limit of a frame or a broadcast.
	OverLimit uint64

	// Shutdown counts those that were aborted at the timeout of a shutdown.
	Shutdown uint64

	// Other counts the rest, such as those that had a panic or an Abort.
	Other uint64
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
