package loop

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/secure"
	"github.com/eddy/eddy/netpoll"
)

// PauseRead stops OnData and OnEOF until ResumeRead, and leaves what the peer sends to the kernel, whose full
// buffer slows the peer down. On the loop it applies at once. It is independent of the pause of an unwritable
// connection.
func (c *Conn) PauseRead() {
	c.requests.clear(requestHandlerFirst)
	c.request(requestPause)
}

// ResumeRead undoes PauseRead, if it was called, and has the unconsumed bytes offered again. Within the
// connection's own OnData, which is looking at them, it does nothing unless there is a pause to undo.
func (c *Conn) ResumeRead() {
	if c.requested(requestPause) || !c.inOnData() {
		c.requests.set(requestReoffer) // first, or the loop might find the end of input with these bytes still to be offered
		c.requests.clear(requestPause | requestHandlerFirst)
		c.requestUpdate()
	}
}

func (c *Conn) inOnData() bool {
	l := c.Loop()
	return l != nil && l.InLoop() && l.reactor.caller.data.conn == c
}

// delivering reports whether the handler may be given input.
func (c *Conn) delivering() bool {
	if c.status.has(statusUnwritable) && c.cfg.WhileUnwritable != KeepReading && !c.requested(requestKeepReading) {
		return false
	}
	return !c.requested(requestPause|requestDialFirst|requestStartTLS|requestMove|requestClose|requestAbort) &&
		c.use != useAwaitingTasks && c.use != useLastLook && !c.awaitsHandler()
}

// awaitsHandler reports whether input is being kept for a handler to come. No more is read meanwhile.
func (c *Conn) awaitsHandler() bool {
	return c.handler.Load() == &noHandler && len(c.input.Bytes()) > 0
}

// wantsInput is true for a closing connection too, which discards it.
func (c *Conn) wantsInput() bool {
	return c.in == inputReading && (c.delivering() && !c.overfull() || c.requested(requestClose) && !c.requested(requestStartTLS))
}

// overfull reports whether a pause has left the handler a lot to look at. No more is read until it has, so that
// pausing over and over cannot make the input grow.
func (c *Conn) overfull() bool {
	return c.requested(requestReoffer) && len(c.input.Bytes()) > min(c.cfg.MaxInput, readSize)
}

func (c *Conn) read(r *reactor) {
	switch {
	case !c.wantsInput():
		c.requestUpdate() // to tell the poller
	case !r.batch.addRead(r, c):
		c.readNow(r)
	}
}

func (c *Conn) readNow(r *reactor) {
	p := r.scratch.buffer(0)
	n, err := c.stream().Read(p)
	c.received(r, p[:n], err)
}

// holdsInput reports whether a pause has left bytes that the handler is to be offered.
func (c *Conn) holdsInput() bool {
	return len(c.input.Bytes()) > 0 && c.requested(requestPause|requestReoffer) && !c.requested(requestClose)
}

// received takes the result of a read.
func (c *Conn) received(r *reactor, p []byte, err error) {
	if err == nil {
		r.meters.read.Add(uint64(len(p)))
		c.largeReads, c.talk = len(p) >= slotSize, asked
		r.core.NoteActivity()
		c.noteInput(r)
		if c.life == lifeLingering && c.peekExtras().delivery.state == transport.Unknown {
			c.ownExtras().delivery.progressAt = r.now() // a close now could reset a peer that is still reading
		}
		c.offer(r, p)
		c.updateIfWatched()
		return
	}
	c.unread = false
	if errors.Is(err, io.EOF) { // an early write may have taken the error that this read would have met
		err = cmp.Or(c.peekExtras().earlyErr, err)
	}
	if c.requested(requestClose) && errors.Is(err, secure.ErrTruncated) { // nothing that was wanted can be missing
		err = io.EOF
	}
	switch again, writeErr := errors.Is(err, netpoll.ErrAgain), c.peekExtras().writeErr; {
	case writeErr != nil || !again && err != io.EOF: //nolint:errorlint // a wrapped EOF is not a clean one
		x := c.ownExtras()
		x.readErr = cmp.Or(x.readErr, writeErr, c.opError("read", err))
		c.onInput(r, inputError)
	case !again:
		c.onInput(r, inputEOF)
	}
}

func (c *Conn) failUnlessInputHeld(r *reactor) {
	if c.holdsInput() {
		c.requestUpdate()
	} else {
		c.failWithReadError(r)
	}
}

func (c *Conn) failWithReadError(*reactor) { c.abort(c.peekExtras().readErr) }

// offer gives the handler the unconsumed bytes followed by fresh, and keeps what it leaves. Fresh bytes that follow
// none are offered where they lie, so a handler that consumes everything causes no copy.
func (c *Conn) offer(r *reactor, fresh []byte) {
	if c.requested(requestClose|requestAbort) && !c.requested(requestStartTLS) {
		return
	}
	in, held := fresh, len(c.input.Bytes()) > 0
	if held {
		c.appendInput(fresh)
		in = c.input.Bytes()
	}
	n := c.feed(r, in)
	if held {
		c.consumeInput(n)
	} else {
		c.appendInput(in[n:])
		r.spoil(in[n:])
	}
	r.keepUnderLimit()
}

// feed calls OnData for as long as that consumes some of in, and returns how much it did.
func (c *Conn) feed(r *reactor, in []byte) (n int) {
	for n < len(in) {
		if !c.delivering() {
			c.request(requestReoffer)
			return n
		}
		c.requests.clear(requestReoffer)
		if c.requests.clear(requestRescan) {
			c.scanned = 0
		}
		h := c.handler.Load() // after that, or a handler that is being set might not be offered what the last one leaves
		if h == &noHandler {
			c.request(requestReoffer)
			return n
		}
		onData, rest := h.OnData, in[n:len(in):len(in)]
		if onData == nil {
			break
		}
		switch consumed := r.caller.onData(onData, c, rest); {
		case consumed < 0 || consumed > len(rest):
			c.abort(fmt.Errorf("loop: OnData was offered %d bytes and returned %d", len(rest), consumed))
		case consumed > 0:
			r.spoil(rest[:consumed])
			n, c.scanned = n+consumed, 0
		case len(rest) <= c.cfg.MaxInput:
			return n
		case c.delivering() && !c.requested(requestReoffer):
			c.abort(c.opError("read", fmt.Errorf("%w: %d bytes, and MaxInput is %d", ErrInputLimit, len(rest), c.cfg.MaxInput)))
		default:
			c.request(requestReoffer)
			return n
		}
	}
	return len(in)
}

// spoil overwrites, in a simulation, bytes that OnData was lent. In production the next read does, sooner or later.
func (r *reactor) spoil(lent []byte) {
	if r.tracer != nil {
		for i := range lent {
			lent[i] = '#'
		}
	}
}

// offerHeld gives the handler what a pause has kept from it, and then the end of input.
func (c *Conn) offerHeld(r *reactor) {
	if c.delivering() && c.requests.clear(requestReoffer) {
		c.offer(r, nil)
	}
	c.checkCaughtUp(r)
}

func (c *Conn) checkCaughtUp(r *reactor) {
	if c.in != inputReading && c.delivering() && !c.requested(requestReoffer) { // the first test only saves time
		c.onInput(r, inputCaughtUp)
	}
}

func (c *Conn) offerLastFrame(r *reactor) {
	if c.scanned > 0 {
		c.offer(r, nil)
	}
	c.checkCaughtUp(r)
}

func (c *Conn) callOnEOF(r *reactor) {
	c.requests.clear(requestRepeatEOF) // the view that asked is the handler by now
	if !c.call(r, c.handler.Load().OnEOF) {
		c.requests.set(requestCloseWhenIdle)
	}
}

func (c *Conn) repeatEOFForView(r *reactor) {
	if c.requests.clear(requestRepeatEOF) {
		c.call(r, c.handler.Load().OnEOF)
	}
}
