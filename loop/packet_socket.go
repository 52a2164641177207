package loop

import (
	"net"
	"net/netip"
	"sync"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A packetSocket is a PacketConn's endpoint. Any goroutine may close it while the loop is using it, which frees the
// port at once. Its lock is taken after the channel's, and is another so that no writer waits for a system call.
type packetSocket struct {
	transport.Packets // fixed at construction

	// Guarded by mu, as are the calls below.
	mu       sync.Mutex
	closed   bool
	closeErr error
}

func (s *packetSocket) Attach(poller *transport.Poller, sink transport.Sink) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	return s.Packets.Attach(poller, sink)
}

func (s *packetSocket) Want(events netpoll.Events) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	return s.Packets.Want(events)
}

func (s *packetSocket) Receive(packets []transport.Packet, at []netip.Addr) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, netpoll.ErrAgain
	}
	return s.Packets.Receive(packets, at)
}

func (s *packetSocket) Send(packets []transport.Packet, from []netip.Addr) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return len(packets), net.ErrClosed
	}
	return s.Packets.Send(packets, from)
}

// Close gives the first call's result each time.
func (s *packetSocket) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed, s.closeErr = true, s.Packets.Close()
	}
	return s.closeErr
}
