package loop

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"syscall"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/promise"
)

// This file is what a loop says of its connections, in a dump and in the log.

// Describe implements [seam.IO]. Those with the most output come first.
func (r *reactor) Describe(limit int) (lines []string) {
	type finding struct {
		conn   *Conn
		what   string
		unsent int
	}
	var found []finding
	for k := range r.channels.All() {
		if c, ok := k.(*Conn); ok && c.life >= lifeOpen {
			if what := c.occupation(); what != "" {
				found = append(found, finding{c, what, c.Unsent()})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(b.unsent, a.unsent) })
	for _, f := range found[:min(limit, len(found))] {
		lines = append(lines, fmt.Sprintf("%.200q %s, with %d bytes unsent", fmt.Sprint(f.conn.RemoteAddr()), f.what, f.unsent))
	}
	if more := len(found) - limit; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more lines", more))
	}
	return lines
}

// occupation says why c is busy, or nothing. Unlike activity, it changes nothing.
func (c *Conn) occupation() string {
	switch {
	case c.status.has(statusUnwritable):
		return "is unwritable"
	case c.isHeld():
		return "is held"
	case c.Unsent() > 0:
		return "is sending"
	case c.midInput():
		return "has input that its handler has not consumed"
	case views.Get(c).activity() >= restless:
		return "is in the middle of a request"
	}
	return ""
}

// isHangUp reports whether err may only say that a peer has gone.
func isHangUp(err error) bool {
	ends := []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE}
	return slices.ContainsFunc(ends, func(end error) bool { return errors.Is(err, end) })
}

// isUsersOwn reports whether a handshake's error was wrapped by a callback of the tls.Config. The connection's own are bare.
func isUsersOwn(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (errors.Is(op, io.EOF) || errors.Is(op, io.ErrUnexpectedEOF)) &&
		op.Err.Error() != io.EOF.Error() && op.Err.Error() != io.ErrUnexpectedEOF.Error()
}

// logHandshakeFailure is for an accepted connection. A port scan or a health check is no reason for a warning.
func (r *reactor) logHandshakeFailure(err error) {
	const message = "eddy: a TLS handshake failed"
	level := slog.LevelWarn
	if (isHangUp(err) || isOnlyEnd(err)) && !isUsersOwn(err) {
		level = slog.LevelDebug
	}
	r.core.Log(level, message+level.String(), message, "error", err)
}

// logServeFailure leaves out a panic and a shutdown's timeout, which are reported as such.
func (r *reactor) logServeFailure(c *Conn, fn server, err error) {
	_, panicked := err.(*promise.PanicError) //nolint:errorlint // one that is wrapped was another's
	if !panicked && (r.core.Stage() < seam.Aborting || !isOnlyEnd(err)) {
		work := site.OfFunction(reflect.ValueOf(fn).Pointer())
		r.core.Log(slog.LevelError, work, "eddy: the function of Serve failed", "work", work, "peer", c.RemoteAddr(), "error", err)
	}
}
