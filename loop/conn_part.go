package loop

import (
	"bytes"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
)

// A part is output whose bytes are not in the connection's buffer, where a markPart stands for it: a range of a file, or
// a loan.
type part interface {
	// send makes one write, and reports whether another is called for.
	send(c *Conn, r *reactor) (more bool)
	// takenLocked notes that the stream has taken n more bytes, and reports whether they were the last.
	takenLocked(c *Conn, n int) (done bool)
}

// addPartLocked follows admitLocked.
func (c *Conn) addPartLocked(p part, size int64) {
	x := c.ownExtras()
	x.parts, x.partBytes = append(x.parts, p), x.partBytes+size
	c.markLocked(markPart)
	c.noteQueuedLocked()
}

// nextPart returns the part that is at the front of the output, or nil.
func (c *Conn) nextPart() part {
	if !c.status.has(statusMarked) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.output.Mark() != markPart {
		return nil
	}
	return c.peekExtras().parts[0]
}

func (c *Conn) consumePartLocked(n int) {
	x := c.ownExtras()
	x.partBytes -= int64(n)
	if x.parts[0].takenLocked(c, n) {
		x.parts[0], x.parts = nil, x.parts[1:]
		c.removeMarkLocked()
	}
}

// A loan is the bytes of a view's Write that is waiting for them to be sent. So one write may be of any size, and needs no
// copy. The connection's mu guards a loan, also while the stream reads it, so that the Write can return at any time.
type loan struct {
	rest   []byte
	copied int // the size of the copy that rest is in, if the Write has returned
}

// copyOrLend queues p as one write. It returns a loan if p is larger than most, or does not fit.
func (c *Conn) copyOrLend(p []byte, most int) (*loan, error) {
	c.mu.Lock()
	c.catchUpLocked()
	var l *loan
	var err error
	if len(p) <= min(most, c.cfg.MaxOutput-c.weightLocked()) {
		err = c.queueLocked(len(p), func(out *buffer.Output) { out.Copy(p[c.writeEarlyLocked(p):]) })
	} else if err = c.admitLocked(0); err == nil {
		l = &loan{rest: p}
		c.addPartLocked(l, int64(len(p)))
	}
	c.mu.Unlock()
	if err != nil {
		return nil, c.refused(err)
	}
	return l, nil
}

func (l *loan) send(c *Conn, r *reactor) (more bool) {
	c.mu.Lock()
	if c.requested(requestAbort) {
		c.mu.Unlock()
		return false
	}
	buffers := append(r.scratch.vectors[:0], l.rest)
	n, err := c.stream().Write(buffers)
	clear(buffers)
	l.rest = l.rest[n:]
	c.mu.Unlock()
	return c.sent(r, n, err)
}

func (l *loan) takenLocked(c *Conn, _ int) (done bool) {
	if len(l.rest) == 0 {
		c.ownExtras().reclaimed -= l.copied
		c.countBuffered(-l.copied)
	}
	return len(l.rest) == 0
}

// reclaim gives the bytes back to their owner, and returns how many of them are never going to be sent. As in package net
// that is the rest of them, unless something else might then follow the part that has gone.
func (l *loan) reclaim(c *Conn) (dropped int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.ownExtras()
	switch {
	case c.requested(requestAbort) || x.writeErr != nil:
		dropped, l.rest = len(l.rest), nil
		return dropped
	case len(l.rest) > transport.MaxBegun && l.isLastLocked(c) && len(x.memberships)+len(x.direct) == 0:
		dropped, l.rest = len(l.rest)-transport.MaxBegun, l.rest[:transport.MaxBegun]
		x.partBytes -= int64(dropped)
		x.flushes[len(x.flushes)-1].until -= int64(dropped) // the Write's own
	}
	l.rest, l.copied = bytes.Clone(l.rest), len(l.rest)
	x.reclaimed += l.copied
	c.countBuffered(l.copied)
	return dropped
}

func (l *loan) isLastLocked(c *Conn) bool {
	parts := c.peekExtras().parts
	return parts[len(parts)-1] == part(l) && c.output.EndsWithMark() && !c.requested(requestStartTLS)
}
