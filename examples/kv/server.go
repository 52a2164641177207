package main

import (
	"crypto/tls"
	"time"

	"github.com/eddy/eddy/loop"
)

const (
	// Many clients send a whole pipeline before they read any reply. They would wait for ever if the server stopped
	// reading at the default high-water mark.
	maxUnread = 8 << 20

	// Replies are written once they add up to this much, which lets the loop apply the high-water mark.
	batchSize = 16 << 10

	// A shutdown waits for clients to be quiet. One that is still busy after this long is closed once it has its replies.
	maxGoodbye = time.Second
)

// A server belongs to one loop. It works for one client at a time, so they all share its scratch space.
type server struct {
	keys    *store
	parsers loop.Key[*parser]

	closeAt time.Time // zero until a shutdown begins

	args     [][]byte
	out      replies
	quitting bool // the connection ends after these replies
}

// listen serves an empty store on l, over TLS unless secure is nil.
func listen(l *loop.Loop, addr string, secure *tls.Config) (*loop.Listener, error) {
	return l.Listen("tcp", addr, newServer(l).handler(), loop.ConnConfig{HighWater: maxUnread, TLS: secure})
}

func newServer(l *loop.Loop) *server { return &server{keys: newStore(l)} }

func (s *server) handler() *loop.Handler {
	return &loop.Handler{
		OnOpen:     func(c *loop.Conn) { s.parsers.Set(c, new(parser)) },
		OnData:     s.onData,
		OnEOF:      s.onEOF,
		OnShutdown: func(c *loop.Conn) { s.closeAt = c.Loop().Now().Add(maxGoodbye) },
	}
}

// onData answers the whole requests at the front of in. The loop keeps the rest, and offers it again.
func (s *server) onData(c *loop.Conn, in []byte) (consumed int) {
	p := s.parsers.Get(c)
	for consumed < len(in) && len(s.out) < batchSize && !s.quitting {
		args, n, err := p.parse(in[consumed:], s.args[:0])
		if err != nil {
			s.reject(err)
		}
		if n == 0 {
			break
		}
		if len(args) > 0 {
			s.execute(args)
		}
		clear(args) // they point into in, which is only lent
		s.args, consumed = args, consumed+n
	}
	if !s.closeAt.IsZero() && c.Loop().Now().After(s.closeAt) {
		s.quitting = true
	}
	s.send(c)
	return consumed
}

// onEOF does not run a request that was cut short: "DEL user:1" may have been on its way to "DEL user:12".
func (s *server) onEOF(c *loop.Conn) {
	if s.parsers.Get(c).midRequest {
		s.reject(errCutShort)
	}
	s.quitting = true
	s.send(c)
}

func (s *server) reject(err error) {
	s.out.errorf("Protocol error: %v", err)
	s.quitting = true
}

func (s *server) send(c *loop.Conn) {
	if len(s.out) > 0 {
		if _, err := c.Write(s.out); err != nil {
			c.Abort(err) // with a reply missing, the client would misread all that follow
		}
	}
	if s.quitting {
		_ = c.Close() // it sends the replies first
	}
	if cap(s.out) > 64*batchSize {
		s.out = nil // one huge reply must not keep its memory
	}
	s.out, s.quitting = s.out[:0], false
}
