package local

import (
	"cmp"
	"io"
	"net"
	"sync"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/netpoll"
)

const defaultBuffer = 128 << 10

// A stream is one end of a connection.
type stream struct {
	// Fixed at construction.
	mu       *sync.Mutex // shared by the two ends
	peer     *stream
	local    net.Addr
	capacity int // of input

	// Guarded by mu.
	sink     transport.Sink
	input    buffer.Output // what the peer has written
	inputErr error         // follows it
	writeErr error
	waiting  bool // for room in the peer's input
}

func newPair(from, to net.Addr, dialed, accepted netpoll.Options) (client, server *stream) {
	mu := new(sync.Mutex)
	client = &stream{mu: mu, local: from, capacity: cmp.Or(dialed.ReadBuffer, defaultBuffer)}
	server = &stream{mu: mu, local: to, capacity: cmp.Or(accepted.ReadBuffer, defaultBuffer), peer: client}
	client.peer = server
	return client, server
}

func (s *stream) LocalAddr() net.Addr      { return s.local }
func (s *stream) RemoteAddr() net.Addr     { return s.peer.local }
func (*stream) Want(netpoll.Events) error  { return nil }
func (*stream) Establish() error           { return nil }
func (*stream) Socket() (netpoll.FD, bool) { return -1, false }

// Delivery counts what the peer has yet to read, although that is in the peer's own buffer.
func (s *stream) Delivery() (transport.Delivery, int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return transport.Delivered, s.peer.input.Len(), nil
}

func (s *stream) Attach(_ *transport.Poller, sink transport.Sink) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sink = sink
	s.notify(netpoll.Readable | netpoll.Writable)
	return nil
}

func (s *stream) Detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sink = nil
}

func (s *stream) notify(events netpoll.Events) {
	if s.sink != nil {
		s.sink.Notify(events)
	}
}

func (s *stream) Read(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.input.Len() == 0 {
		return 0, cmp.Or(s.inputErr, netpoll.ErrAgain)
	}
	var front [8][]byte
	for _, b := range s.input.Peek(front[:]) {
		n += copy(p[n:], b)
	}
	s.input.Consume(n)
	if s.peer.waiting && s.input.Len() <= s.capacity/2 { // so that the writer wakes for more than a few bytes
		s.peer.waiting = false
		s.peer.notify(netpoll.Writable)
	}
	return n, nil
}

func (s *stream) Write(buffers [][]byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	to := s.peer
	before := to.input.Len()
	switch {
	case s.writeErr != nil:
		return 0, s.writeErr
	case before == to.capacity:
		s.waiting = true
		return 0, netpoll.ErrAgain
	}
	for _, b := range buffers {
		to.input.Copy(b[:min(len(b), to.capacity-to.input.Len())])
	}
	if before == 0 {
		to.notify(netpoll.Readable)
	}
	return to.input.Len() - before, nil
}

func (s *stream) CloseWrite() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inputErr == syscall.ECONNRESET { //nolint:errorlint // it was put there bare
		return s.inputErr
	}
	s.peer.inputErr = io.EOF
	s.peer.notify(netpoll.Readable)
	return nil
}

func (s *stream) Close() error {
	s.end(nil)
	return nil
}

func (s *stream) Reset() error {
	s.end(syscall.ECONNRESET)
	return nil
}

// end leaves the peer what it has been sent, followed by cause or else the end of input.
func (s *stream) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sink = nil
	s.input.Consume(s.input.Len())
	s.peer.inputErr, s.peer.writeErr = cmp.Or(cause, io.EOF), cmp.Or(cause, error(syscall.EPIPE))
	s.peer.notify(netpoll.Readable | netpoll.Writable)
}
