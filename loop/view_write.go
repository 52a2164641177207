package loop

import (
	"cmp"
	"errors"
	"math"
	"net"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

// Write counts the bytes that are going to be sent, even if it has failed at its deadline.
func (v *view) Write(p []byte) (n int, err error) {
	defer noteFailure(&err)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.takeTurnLocked("write", &v.writes); err != nil {
		return 0, err
	}
	defer v.endTurnLocked(&v.writes)
	c, local, most := v.conn, goroutine.Find(), viewCopy
	err = v.untilLocked("write", &v.writes, func() bool { return true })
	if err == nil && c.status.has(statusUnwritable) {
		err = v.flushLocked()
	}
	if local != nil && local.Routine == nil { // it cannot wait for a loan
		most = math.MaxInt
		if err == nil && len(p) > c.cfg.MaxOutput-c.Unsent() {
			err = c.opError("write", promise.ErrWouldBlock)
		}
	}
	if err != nil {
		return 0, err
	}
	l, err := c.copyOrLend(p, most)
	if l != nil {
		defer func() { n -= l.reclaim(c) }()
	} else if err == nil {
		err = c.checkLimit()
	}
	if err != nil {
		return 0, cmp.Or(v.writeErr, c.writeError(), err)
	}
	if len(p) == 0 {
		return 0, nil
	}
	v.noteMovedLocked(writeWay)
	if l == nil && local != nil {
		return len(p), nil
	}
	return len(p), v.flushLocked()
}

// flushLocked waits until the kernel has taken what was written.
func (v *view) flushLocked() error {
	flushed := v.conn.Flush()
	listener := flushed.OnComplete(func(struct{}, error) { v.change(func() {}) })
	err := v.untilLocked("write", &v.writes, func() bool { return flushed.IsDone() || v.shut })
	_, outcome := flushed.Result()
	if !errors.Is(outcome, promise.ErrPending) && (outcome == nil || err == nil) {
		return outcome
	}
	listener.Remove()
	return cmp.Or(err, v.conn.opError("write", net.ErrClosed))
}

func (v *view) CloseWrite() error {
	defer v.change(func() { v.shut = true }) // a Write that is waiting is now refused
	return v.conn.CloseWrite()
}
