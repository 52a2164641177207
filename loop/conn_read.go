package loop

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/eddy/eddy/internal/transport/secure"
	"github.com/eddy/eddy/netpoll"
)

// An inputEnd is how far the end of input has come.
type inputEnd uint8

const (
	notYet inputEnd = iota
	seen            // the stream has returned it
	final           // a framing helper is getting its last look
	told            // to the handler
)

// PauseRead stops OnData and OnEOF until ResumeRead, and leaves what the peer sends to the kernel, whose full
// buffer slows the peer down. On the loop it applies at once. It is independent of the pause of an unwritable
// connection.
func (c *Conn) PauseRead() { c.mark(paused) }

// ResumeRead undoes PauseRead, if it was called, and has the unconsumed bytes offered again. Within the
// connection's own OnData, which is looking at them, it does nothing unless there is a pause to undo.
func (c *Conn) ResumeRead() {
	if c.is(paused) || !c.inOnData() {
		c.set(reoffer) // first, or the loop might find the end of input with these bytes still to be offered
		c.take(paused)
		c.mark(0)
	}
}

func (c *Conn) inOnData() bool {
	l := c.Loop()
	return l != nil && l.InLoop() && l.reactor.caller.data.conn == c
}

// delivering reports whether the handler may be given input.
func (c *Conn) delivering() bool {
	stops := paused | gated | moving | closing | ending
	if c.cfg.WhileUnwritable != KeepReading && !c.is(viewed) {
		stops |= unwritable
	}
	return !c.is(stops)
}

// wantsInput is true for a closing connection too, which discards it.
func (c *Conn) wantsInput() bool {
	return c.end == notYet && (c.delivering() && !c.overfull() || c.is(closing))
}

// overfull reports whether a pause has let the input pass MaxInput. The handler gets another look at it, but no more
// is read meanwhile, so that pausing over and over cannot make it grow.
func (c *Conn) overfull() bool { return c.is(reoffer) && len(c.input.Bytes()) > c.cfg.MaxInput }

func (c *Conn) read(r *reactor) {
	switch {
	case !c.wantsInput():
		c.mark(0) // to tell the poller
	case !r.batch.addRead(r, c):
		c.readNow(r)
	}
}

func (c *Conn) readNow(r *reactor) {
	p := r.scratch.buffer(0)
	n, err := c.stream.Read(p)
	c.received(r, p[:n], err)
}

// behind reports whether a pause has left bytes that the handler is to be offered.
func (c *Conn) behind() bool {
	return len(c.input.Bytes()) > 0 && c.is(paused|reoffer) && !c.is(closing)
}

// received takes the result of a read.
func (c *Conn) received(r *reactor, p []byte, err error) {
	if err == nil {
		r.meters.read.Add(uint64(len(p)))
		c.bulk = len(p) >= slotSize
		c.noteTraffic(r)
		c.offer(r, p)
		return
	}
	c.unread = false
	if c.is(closing) && errors.Is(err, secure.ErrTruncated) { // nothing that was wanted can be missing
		err = io.EOF
	}
	switch again, failure := errors.Is(err, netpoll.ErrAgain), c.anyExtra().failure; {
	case failure != nil || !again && err != io.EOF: //nolint:errorlint // a wrapped EOF is not a clean one
		c.breakInput(cmp.Or(failure, c.opError("read", err)))
	case !again:
		c.end = seen
		c.mark(0)
	}
}

// breakInput closes the connection, once the handler has had what came before.
func (c *Conn) breakInput(cause error) {
	if !c.behind() {
		c.abort(cause)
		return
	}
	c.extra().broken, c.end = cause, seen
	c.mark(0)
}

// offer gives the handler the unconsumed bytes followed by fresh, and keeps what it leaves. Fresh bytes that follow
// none are offered where they lie, so a handler that consumes everything causes no copy.
func (c *Conn) offer(r *reactor, fresh []byte) {
	if c.is(closing | ending) {
		return
	}
	in, held := fresh, len(c.input.Bytes()) > 0
	if held {
		c.input.Append(fresh)
		in = c.input.Bytes()
	}
	n := c.feed(r, in)
	if held {
		c.input.Consume(n)
	} else {
		c.input.Append(in[n:])
	}
}

// feed calls OnData for as long as that consumes some of in, and returns how much it did.
func (c *Conn) feed(r *reactor, in []byte) (n int) {
	for n < len(in) {
		if !c.delivering() {
			c.mark(reoffer)
			return n
		}
		if c.take(reoffer); c.take(rehandled) {
			c.scanned = 0
		}
		onData, rest := c.handler.Load().OnData, in[n:len(in):len(in)]
		if onData == nil {
			break
		}
		switch consumed := r.caller.onData(onData, c, rest); {
		case consumed < 0 || consumed > len(rest):
			c.abort(fmt.Errorf("loop: OnData was offered %d bytes and returned %d", len(rest), consumed))
		case consumed > 0:
			n, c.scanned = n+consumed, 0
		case len(rest) <= c.cfg.MaxInput:
			return n
		case c.delivering() && !c.is(reoffer):
			c.abort(c.opError("read", fmt.Errorf("%w: %d bytes, and MaxInput is %d", ErrInputLimit, len(rest), c.cfg.MaxInput)))
		default:
			c.mark(reoffer)
			return n
		}
	}
	return len(in)
}

// deliverHeld gives the handler what a pause has kept from it, and then the end of input.
func (c *Conn) deliverHeld(r *reactor) {
	if c.delivering() && c.take(reoffer) {
		c.offer(r, nil)
	}
	caughtUp := func() bool { return c.delivering() && !c.is(reoffer) }
	if c.end == seen && caughtUp() {
		if cause := c.anyExtra().broken; cause != nil {
			c.abort(cause)
			return
		}
		if c.end = final; c.scanned > 0 {
			c.offer(r, nil)
		}
	}
	if c.end == final && caughtUp() {
		c.end = told
		c.set(exhausted)
		if !c.call(r, c.handler.Load().OnEOF) {
			c.beginClose(closing)
		}
	}
}
