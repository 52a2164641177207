// Package secure is TLS over any stream, on the unmodified crypto/tls.
//
// That package can be interrupted between and within records, by a read that times out, but not within a handshake.
// So records are handled on the loop, and only the handshake, and the storing of tickets, have a goroutine.
package secure

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// ErrTruncated is the end of input with no close_notify, which anyone on the path could have brought about.
var ErrTruncated = fmt.Errorf("tls: the stream ended without close_notify: %w", io.ErrUnexpectedEOF)

// maxSealed is how much plaintext is encrypted ahead of what the inner stream has taken.
const maxSealed = transport.MaxBegun

// Config is what a [Stream] needs besides the stream that it wraps.
type Config struct {
	TLS      *tls.Config
	Client   bool
	Received []byte // from the inner stream, already
	Host     seam.Host
	Limiter  *Limiter

	// Dial is the context of the dial that made the stream, or nil. The callbacks in TLS see its values. A handshake
	// that the program asked for itself is never evicted.
	Dial context.Context
	// Reaper, if not nil, waits for the goroutines that the stream has when it is closed.
	Reaper transport.Reaper
	// Fail is called off the loop with a panic in the ClientSessionCache. The stream may be closed by then.
	Fail func(error)
}

// A Stream is a [transport.Stream] whose Establish is the handshake.
type Stream struct {
	transport.Stream
	sink transport.Sink
	wire wire
	crew crew
	tls  *tls.Conn // is made by the handshake

	handshake     *handshake // nil once it has succeeded
	sealed        int        // bytes of plaintext that are encrypted, and that Write has yet to count
	readErr       error      // met by a Read that had bytes to return
	notified      bool       // close_notify is written to the wire
	allConfirmed  bool       // no data has been encrypted since the peer was done, or was known to have it all
	dataDelivered bool       // the peer had all the data when close_notify was written
}

// New wraps inner, which is established, and attached to sink.
func New(inner transport.Stream, sink transport.Sink, cfg Config) *Stream {
	s := &Stream{Stream: inner, sink: sink, wire: wire{inner: inner}, crew: crew{host: cfg.Host, reaper: cfg.Reaper}}
	s.wire.in.Append(cfg.Received)
	s.handshake = newHandshake(s, cfg)
	return s
}

// ConnectionState may be called from any goroutine once the stream is established.
func (s *Stream) ConnectionState() tls.ConnectionState { return s.tls.ConnectionState() }

// Midway reports whether a handshake has begun and not ended, or part of a record has come.
func (s *Stream) Midway() bool {
	if s.handshake != nil {
		return s.handshake.begun
	}
	return s.wire.record.header > 0
}

// Socket has none to offer, since the socket's bytes are not the stream's.
func (*Stream) Socket() (netpoll.FD, bool) { return -1, false }

// Attach implements [transport.Endpoint].
func (s *Stream) Attach(poller *transport.Poller, sink transport.Sink) error {
	s.sink = sink
	sink.Notify(netpoll.Readable) // there may be records that no poller knows of
	return s.Stream.Attach(poller, sink)
}

// Establish implements [transport.Stream].
func (s *Stream) Establish() error {
	if s.handshake == nil {
		return nil
	}
	if err := s.handshake.advance(); err != nil {
		return err
	}
	s.handshake, s.wire.await = nil, nil
	s.sink.Notify(netpoll.Readable) // records may have come with the handshake's last
	return nil
}

// Read takes a bounded amount of ciphertext, however little plaintext that holds, and has the sink call it again.
func (s *Stream) Read(p []byte) (n int, err error) {
	s.wire.overhead, s.wire.throttled = 0, false
	for s.readErr == nil && n < len(p) {
		s.wire.satisfied = n > 0
		got, err := s.tls.Read(p[n:])
		n += got
		s.wire.overhead -= got
		if err != nil && s.wire.starved && errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		s.readErr = explainRenegotiation(err)
		s.allConfirmed = s.allConfirmed || err != nil && s.peerNotified()
	}
	if s.sealed == 0 {
		_ = s.wire.flush() // an alert or a key update; if it cannot go now, it goes with the next Write
	}
	if s.wire.throttled || n > 0 && (s.readErr != nil || n == len(p)) { // the next call has something to say that no poller knows of
		s.sink.Notify(netpoll.Readable)
	}
	switch {
	case n > 0:
		return n, nil
	case s.readErr == nil:
		return 0, netpoll.ErrAgain
	case s.wire.ended:
		return 0, ErrTruncated
	}
	return 0, s.readErr
}

// explainRenegotiation adds the reason to the error with which crypto/tls refuses to renegotiate. That package's
// alerts can be told apart only by their text.
func explainRenegotiation(err error) error {
	const noRenegotiation = tls.AlertError(100)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "local error" && op.Err.Error() == noRenegotiation.Error() {
		return fmt.Errorf("tls: the peer asked to renegotiate, which a loop cannot do, whatever tls.Config.Renegotiation says: %w", err)
	}
	return err
}

func (s *Stream) Write(buffers [][]byte) (int, error) {
	if s.sealed == 0 {
		s.allConfirmed = false
		for _, p := range buffers {
			n, err := s.tls.Write(p[:min(len(p), maxSealed-s.sealed)])
			if err != nil {
				return 0, err
			}
			if s.sealed += n; s.sealed == maxSealed {
				break
			}
		}
	}
	if err := s.wire.flush(); err != nil {
		return 0, err
	}
	n := s.sealed
	s.sealed = 0
	return n, nil
}

// CloseWrite sends close_notify first. A peer that has closed already answers that with a reset, which is no failure
// unless it costs data.
func (s *Stream) CloseWrite() error {
	if !s.notified {
		d, _, err := s.Stream.Delivery()
		if s.notified, s.allConfirmed = true, s.allConfirmed || d == transport.Delivered; err != nil && !s.allConfirmed {
			return err
		}
		s.dataDelivered = d == transport.Delivered
		if err := s.tls.CloseWrite(); err != nil {
			return err
		}
	}
	err := s.wire.flush()
	harmless := s.allConfirmed && (err == nil || s.peerNotified())
	if err == nil {
		err = s.Stream.CloseWrite()
	}
	if harmless && !errors.Is(err, netpoll.ErrAgain) {
		return nil
	}
	return err
}

// Delivery does not count a close_notify that the peer has no more use for, or that it has answered with a reset.
func (s *Stream) Delivery() (transport.Delivery, int, error) {
	d, pending, err := s.Stream.Delivery()
	if s.dataDelivered && d == transport.Unconfirmed && (err != nil || s.peerNotified()) {
		d, pending, err = transport.Delivered, 0, nil
	}
	return d, pending, err
}

func (s *Stream) peerNotified() bool { return errors.Is(s.readErr, io.EOF) && !s.wire.ended }

// Close implements [transport.Endpoint].
func (s *Stream) Close() error {
	if s.handshake != nil {
		s.handshake.abandon()
	}
	s.crew.retire()
	return s.Stream.Close()
}

// Reset is Close after a failed handshake: no data can be cut short, and the alert should get through.
func (s *Stream) Reset() error {
	if s.handshake != nil {
		return s.Close()
	}
	s.crew.retire()
	return s.Stream.Reset()
}
