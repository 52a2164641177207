package blocking

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/netpoll"
)

// A stream has a goroutine while it waits for input that it has room for, and another during each write.
type stream struct {
	endpoint

	// Guarded by mu.
	facts
	conn    io.ReadWriteCloser // nil until dialed, and fixed from then on
	start   func()             // begins to establish the stream; nil once it has, or if there is no need
	cancel  context.CancelFunc // of the dial; nil until it has begun
	open    bool               // it is established
	openErr error              // or never will be
	in      inbound
	out     outbound
}

type inbound struct {
	held buffer.Input
	err  error // follows what is held
	size int   // of the next read
	busy bool

	shared bool // It is fixed at construction, and here takes no room. Another holder may clear O_NONBLOCK.
}

type outbound struct {
	written int // and not yet counted
	err     error
	grace   *time.Timer // while err is kept back
	onIdle  func()      // called when the call under way returns; or nil
	busy    bool
	used    bool
	shut    bool
}

// Adopt takes over nc, unless it fails. If there is a socket to be found in nc, o is applied to it: for a wrapper,
// once the stream is attached.
func Adopt(nc net.Conn, o netpoll.Options) (transport.Stream, error) {
	s, err := adopt(nc, o)
	if err != nil {
		return nil, err
	}
	s.in.shared = true
	return s, nil
}

// adopt calls no method of a wrapper.
func adopt(nc net.Conn, o netpoll.Options) (*stream, error) {
	if !isPrompt(nc) {
		s := &stream{conn: nc, facts: facts{local: unknownAddr, remote: unknownAddr}}
		s.start = func() { s.meetWrapper(nc, o) }
		return s, nil
	}
	learned, err := prepare(nc, o)
	if err != nil {
		return nil, err
	}
	return &stream{conn: nc, facts: learned, open: true}, nil
}

func (*stream) Socket() (netpoll.FD, bool) { return -1, false }

func (s *stream) LocalAddr() net.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.local
}

func (s *stream) RemoteAddr() net.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remote
}

func (s *stream) Attach(_ *transport.Poller, sink transport.Sink) error {
	return s.attach(sink, func() {
		if s.start != nil {
			s.start()
			s.start = nil
		}
		s.readAhead()
	})
}

func (s *stream) connect(to net.Addr, o netpoll.Options) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.spawnLocked(func() {
		var nc net.Conn
		var err error
		s.unlocked(func() { nc, err = dial(ctx, to, o) })
		switch {
		case err != nil:
			s.openErr = bare(err)
		case s.closed:
			s.unlocked(func() { _ = reset(nc) })
		default:
			s.conn, s.local, s.socket, s.open = nc, nc.LocalAddr(), socketIn(nc), true
			s.readAhead()
		}
		s.notify(netpoll.Writable)
	})
}

func (s *stream) Establish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.open && s.openErr == nil {
		return netpoll.ErrAgain
	}
	return s.openErr
}

// Lend implements [transport.Lender]. A wrapper has no socket until it is established.
func (s *stream) Lend() (func(use func(fd uintptr)) error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.socket == nil {
		return nil, transport.ErrNoSocket
	}
	return s.socket.raw.Control, nil
}

// Delivery can tell only where there is no buffer, or a socket whose kernel can be asked.
func (s *stream) Delivery() (transport.Delivery, int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isFile := s.conn.(*file); !s.out.used || isFile || s.local != nil && s.local.Network() == "pipe" {
		return transport.Delivered, 0, nil
	}
	return s.askKernel()
}

// Close gives a write that is under way a moment to finish. A socket would have taken it at once, and it may be the
// alert that says why a TLS handshake failed.
func (s *stream) Close() error {
	sent, done := context.WithTimeout(context.Background(), graceTime)
	s.mu.Lock()
	if s.out.onIdle = done; !s.out.busy {
		done()
	}
	s.mu.Unlock()
	return s.end(func(c io.Closer) error {
		<-sent.Done()
		descriptor.With(innermost(c), descriptor.StopLingering)
		return c.Close()
	})
}

func (s *stream) Reset() error { return s.end(reset) }

// end leaves the closing to a goroutine, since even that may block.
func (s *stream) end(how func(io.Closer) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel != nil {
		s.cancel()
	}
	if s.conn != nil {
		s.spawnLocked(func() { s.unlocked(func() { _ = how(s.conn) }) }) // every write has reported its own outcome
	}
	s.endGrace()
	s.in.held.Consume(len(s.in.held.Bytes()))
	s.retire()
	return nil
}

// reset closes from the inside out, so that TLS cannot tell the peer that all is well.
func reset(c io.Closer) error {
	if tcp, ok := innermost(c).(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // some kernels refuse once the connection is dead anyway
	}
	if wrapper, ok := c.(interface{ NetConn() net.Conn }); ok {
		_ = reset(wrapper.NetConn())
	}
	return c.Close()
}
