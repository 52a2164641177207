package loop

import (
	"errors"
	"log/slog"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/netpoll"
)

// A connection that was not dialed is established at once, unless it is a user's wrapper. That is asked for its addresses
// off the loop, and may first wait for its peer. So it has as long as a handshake.

// awaitWrapper is for an error from Establish.
func (c *Conn) awaitWrapper(r *reactor, err error) {
	switch {
	case !errors.Is(err, netpoll.ErrAgain):
		c.failWrapper(r, slog.LevelError, c.opError("adopt", err))
	case c.deadline == seam.Never:
		c.setDeadline(r, c.cfg.HandshakeTimeout)
	}
}

func (c *Conn) failWrapperTimeout(r *reactor) {
	c.failWrapper(r, slog.LevelDebug, c.opError("handshake", timeoutError{"HandshakeTimeout", c.cfg.HandshakeTimeout}))
}

// failWrapper logs the failure of an accepted connection, which has no future to fail and has had no callback.
func (c *Conn) failWrapper(r *reactor, level slog.Level, err error) {
	first := c.abort(err)
	if first && c.opening == nil {
		r.caller.run(&c.channel, func() {
			const message = "eddy: a wrapped connection did not open"
			r.core.Log(level, message+level.String(), message, "error", err)
		})
	}
}
