package loop

import (
	"cmp"
	"net"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/internal/transport/secure"
	"github.com/eddy/eddy/netpoll"
)

// A Conn is a stream of bytes, served by a loop. Any goroutine may call its methods, and none blocks.
type Conn struct {
	channel

	// Fixed at construction.
	cfg  *settings
	wire transport.Stream // without TLS

	handler atomic.Pointer[Handler]
	extras  atomic.Pointer[extras] // made on first use

	// Guarded by mu.
	output buffer.Output
	values *binding

	// Only the loop uses these.
	tls         *secure.Stream // goes on top of wire from the start of the handshake; or nil
	input       buffer.Input
	scanned     int           // how much of the input a framing helper has been through
	clock       *idleClock    // nil until there is an idle timeout
	deadline    time.Duration // of the current state of its life, or of its wait for the peer to take output
	life        lifeState
	in          inputState
	out         outputState
	use         useState
	counted     seam.Use // by its loop's shutdown
	largeReads  bool     // the last read was too large for a batch
	inSendBatch bool
	talk        talk
}

// noHandler stands for a nil Handler, which keeps its input.
var noHandler Handler

func newConn(wire transport.Stream, h *Handler, cfg *settings) *Conn {
	c := &Conn{cfg: cfg, wire: wire, deadline: seam.Never}
	c.node.Value = c
	c.handler.Store(cmp.Or(h, &noHandler))
	return c
}

// stream returns what carries the handler's bytes.
func (c *Conn) stream() transport.Stream {
	if c.tls != nil {
		return c.tls
	}
	return c.wire
}

// LocalAddr returns this end's address, also after the connection has closed.
func (c *Conn) LocalAddr() net.Addr { return c.wire.LocalAddr() }

// RemoteAddr returns the peer's address, also after the connection has closed.
func (c *Conn) RemoteAddr() net.Addr { return c.wire.RemoteAddr() }

func (c *Conn) addresses() (local, remote net.Addr) { return c.LocalAddr(), c.RemoteAddr() }
func (c *Conn) endpoint() transport.Endpoint        { return c.stream() }

// SetHandler gives the connection's further callbacks to h, and offers it the unconsumed bytes. Called in a
// callback, it applies at once. With a nil h, the input is kept for the next handler.
func (c *Conn) SetHandler(h *Handler) {
	if err := h.check(); err != nil {
		c.abort(err)
		return
	}
	c.handler.Store(cmp.Or(h, &noHandler))
	c.requests.set(requestReoffer | requestRescan)
	if c.requests.clear(requestHandlerFirst) {
		c.requests.clear(requestPause)
	}
	c.requestUpdate()
}

// call runs one of the handler's callbacks, and reports whether there was one.
func (c *Conn) call(r *reactor, callback func(*Conn)) bool {
	if callback != nil && !c.requested(requestAbort) {
		r.caller.run(&c.channel, func() { callback(c) })
	}
	return callback != nil
}

func (c *Conn) ready(r *reactor, events netpoll.Events) {
	if events&netpoll.Writable != 0 || c.life < lifeOpen {
		c.onOutput(r, outputWritable)
		c.requestUpdate()
	}
	if events&netpoll.Readable != 0 && c.life >= lifeOpen {
		if c.tls != nil { // part of a record gives nothing to read, but is traffic
			c.noteInput(r)
			c.updateIfWatched()
		}
		c.read(r)
	}
}

func (c *Conn) updateSoon(*reactor) { c.requestUpdate() }

// applyPending sends the state machines an event for each thing that has happened or is requested. Any callback may
// request an abort, after which no more bytes move and only the last callback runs.
func (c *Conn) applyPending(r *reactor) {
	c.completeMove(r)
	if c.life < lifeOpen {
		c.establish(r)
	}
	if c.requests.clear(requestRetime) {
		c.retime(r)
	}
	if c.takeAlarm() {
		c.checkClocks(r)
	}
	if r.announced || r.stage > seam.Draining {
		c.callOnShutdown(r)
	}
	if c.life >= lifeOpen {
		c.send(r)
		c.offerHeld(r)
	}
	c.followUse(r)
	if c.life == lifeOpen && c.requested(requestStartTLS) {
		c.awaitUpgrade(r)
	}
	mayEnd := c.life != lifeOpen || !c.requested(requestStartTLS)
	if mayEnd && c.requested(requestClose) {
		c.onLife(r, lifeCloseRequested)
	}
	if c.life < lifeOpen || c.requested(requestAbort) {
		return
	}
	if mayEnd && c.requested(requestClose|requestCloseWrite) {
		c.onOutput(r, outputEndRequested)
	}
	if c.requested(requestAbort) || c.requested(requestMove) && c.beginMove(r) {
		return
	}
	c.want(c.interest())
}

// interest returns the events that the connection is waiting for.
func (c *Conn) interest() (events netpoll.Events) {
	if c.wantsInput() {
		events |= netpoll.Readable
	}
	if c.out == outputBlocked {
		events |= netpoll.Writable
	}
	return events
}
