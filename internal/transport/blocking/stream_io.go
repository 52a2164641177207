package blocking

import (
	"cmp"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/eddy/eddy/internal/core/pool"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

const (
	// A connection that waits for input holds a buffer, so reads are small until they come back full.
	leastRead = 2 << 10
	mostRead  = 32 << 10

	maxAhead = 32 << 10 // no read begins while this much is held
	maxWrite = transport.MaxBegun

	// A channel closes when a write has failed and input has run dry. But the peer's last words may still be in
	// the kernel. So the failure is kept back until they have been read, within these bounds.
	maxLastWords = 8 << 20
	graceTime    = 250 * time.Millisecond
)

var writeBuffers pool.Of[[maxWrite]byte]

func (s *stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.in.held.Bytes(); len(held) > 0 {
		n := copy(p, held)
		s.in.held.Consume(n)
		s.readAhead()
		return n, nil
	}
	if s.in.err == nil {
		return 0, netpoll.ErrAgain
	}
	// A kernel reports a reset once. If the write was told, the read saw what looks like a clean end.
	return 0, cmp.Or(s.out.err, s.in.err)
}

func (s *stream) hasRoom() bool {
	limit := maxAhead
	if s.out.grace != nil {
		limit = maxLastWords
	}
	return s.open && !s.closed && s.in.err == nil && len(s.in.held.Bytes()) < limit
}

func (s *stream) readAhead() {
	if !s.in.busy && s.hasRoom() {
		s.in.busy = true
		s.spawnLocked(s.fill)
	}
}

func (s *stream) fill() {
	var p []byte
	for s.hasRoom() {
		if size := max(s.in.size, leastRead); size != len(p) {
			p = make([]byte, size)
		}
		var n int
		var err error
		s.unlocked(func() {
			s.beforeCall()
			n, err = s.conn.Read(p)
		})
		if s.closed {
			return
		}
		s.in.held.Append(p[:n])
		s.in.err = bare(err)
		s.notify(netpoll.Readable)
		if n == len(p) {
			s.in.size = min(4*n, mostRead)
		} else if n < leastRead {
			s.in.size = len(p) / 2
		}
	}
	s.in.busy = false
	s.endGrace()
}

// Write counts bytes only once the connection has taken them, so Flush and the water marks mean what they do on a
// socket, and a Close that follows has nothing left to send.
func (s *stream) Write(buffers [][]byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.out.written; n > 0 {
		s.out.written = 0
		return n, nil
	}
	if err := s.outputState(); err != nil {
		return 0, err
	}
	p, size := writeBuffers.Get(), 0
	for _, b := range buffers {
		size += copy(p[size:], b)
	}
	s.out.used = true
	s.send(func() (int, error) {
		defer writeBuffers.Put(p)
		s.beforeCall()
		return s.conn.Write(p[:size])
	})
	return 0, netpoll.ErrAgain
}

// CloseWrite sends nothing on a connection that cannot be half closed. Its peer learns of the end at Close.
func (s *stream) CloseWrite() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	half, ok := s.conn.(interface{ CloseWrite() error })
	if err := s.outputState(); err != nil || !ok || s.out.shut {
		return err
	}
	s.out.shut = true
	s.send(func() (int, error) {
		if secure, ok := half.(interface{ Handshake() error }); ok { // TLS cannot end what has not begun
			if err := secure.Handshake(); err != nil {
				return 0, err
			}
		}
		err := half.CloseWrite()
		if _, isUnix := innermost(s.conn).(*net.UnixConn); isUnix && errors.Is(err, syscall.ENOTCONN) {
			return 0, nil // On the BSDs, the peer has closed in the ordinary way.
		}
		return 0, err
	})
	return netpoll.ErrAgain
}

// outputState returns nil if another call may begin.
func (s *stream) outputState() error {
	if s.out.busy || s.out.grace != nil {
		return netpoll.ErrAgain
	}
	return s.out.err
}

func (s *stream) send(call func() (int, error)) {
	s.out.busy = true
	s.spawnLocked(func() {
		var n int
		var err error
		s.unlocked(func() { n, err = call() })
		if err == io.EOF { //nolint:errorlint // Read would pass this very value on as a clean end
			err = io.ErrUnexpectedEOF
		}
		s.out.busy, s.out.written, s.out.err = false, n, bare(err)
		if s.out.onIdle != nil {
			s.out.onIdle()
		}
		if err != nil && !s.closed && s.in.err == nil {
			s.beginGrace()
		}
		s.notify(netpoll.Writable)
	})
}

func (s *stream) beginGrace() {
	s.out.grace = time.AfterFunc(graceTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.endGrace()
	})
	s.readAhead()
}

func (s *stream) endGrace() {
	if s.out.grace != nil {
		s.out.grace.Stop()
		s.out.grace = nil
		s.notify(netpoll.Writable)
	}
}
