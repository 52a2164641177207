package loop

import (
	"cmp"
	"fmt"

	"github.com/eddy/eddy/internal/core/setting"
)

// ListenConfig configures a [Listener]. The zero value is valid.
type ListenConfig struct {
	// Handler serves each accepted connection.
	Handler *Handler

	// Conn configures each accepted connection.
	Conn ConnConfig

	// ReusePort lets several listeners have one TCP port. Linux and FreeBSD spread the connections among them.
	ReusePort bool

	// Worker is called on the listener's loop to pick each connection's loop. If it returns nil, the connection is
	// reset. A nil Worker keeps them on the listener's loop. If it returns a loop that has closed, it is asked again,
	// up to 8 times in all or until it repeats its answer.
	Worker func() *Loop

	// MaxConns bounds the accepted connections, from before their TLS handshake until after OnClose, on whichever loops.
	// At the bound, further clients wait in the backlog. If zero, there is no limit.
	MaxConns int

	// Backlog is how many clients may wait to be accepted. The kernel caps it, on Linux at net.core.somaxconn. It
	// defaults to that cap, and for an adopted listener to what it has.
	Backlog int

	// Join makes the listener one server with another: they share that one's MaxConns, and pause, resume and drain together.
	Join *Listener

	// ReplaceStale lets a "unix" listener take the place of a socket's file that a dead program has left behind. It
	// never removes a live socket, or a file of any other kind.
	ReplaceStale bool
}

// complete checks c, and returns the settings of its connections.
func (c ListenConfig) complete() (*settings, error) {
	conn, err := c.Conn.complete(false)
	err = cmp.Or(err, c.Handler.check(), setting.NotNegative("loop: ListenConfig.MaxConns", c.MaxConns), setting.NotNegative("loop: ListenConfig.Backlog", c.Backlog))
	switch {
	case err != nil:
		return nil, err
	case c.Join == nil:
		conn.front = &front{maxConns: c.MaxConns, known: map[*Loop]bool{}}
	case c.MaxConns != 0 && c.MaxConns != c.Join.conn.front.maxConns:
		return nil, fmt.Errorf("loop: ListenConfig.MaxConns %d is not that of the listener to join", c.MaxConns)
	default:
		conn.front = c.Join.conn.front
	}
	return conn, nil
}
