package loop

import (
	"cmp"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// A Conn is a stream of bytes, served by a loop. Any goroutine may call its methods, and none blocks.
type Conn struct {
	channel

	// Fixed at construction.
	cfg  *ConnConfig
	ends transport.Stream // stream without its TLS, for the addresses

	handler atomic.Pointer[Handler]
	extras  atomic.Pointer[extras] // made on first use

	// Guarded by mu.
	output buffer.Output
	values *binding

	// The loop's own.
	stream     transport.Stream
	input      buffer.Input
	scanned    int           // how much of the input a framing helper has been through
	lastActive time.Duration // kept only if there is an IdleTimeout
	deadline   time.Duration // for opening, for closing or for lingering, by phase
	phase      phase
	end        inputEnd
	blocked    bool // the stream takes no more until it reports that it is writable
	shut       bool // the stream's writing half is closed
	toldStop   bool // OnWritable last heard false
	warned     bool // of the shutdown
	bulk       bool // see slotSize
	gathered   bool // see batch.send
}

type phase uint8

const (
	fresh phase = iota
	connecting
	handshaking
	open // from OnOpen on
	lingering
)

var noHandler Handler

func newConn(stream transport.Stream, h *Handler, cfg *ConnConfig) *Conn {
	c := &Conn{cfg: cfg, ends: stream, stream: stream, deadline: seam.Never}
	c.node.Value = c
	c.handler.Store(cmp.Or(h, &noHandler))
	return c
}

// LocalAddr returns this end's address, also after the connection has closed.
func (c *Conn) LocalAddr() net.Addr { return c.ends.LocalAddr() }

// RemoteAddr returns the peer's address, also after the connection has closed.
func (c *Conn) RemoteAddr() net.Addr { return c.ends.RemoteAddr() }

func (c *Conn) addresses() (local, remote net.Addr) { return c.LocalAddr(), c.RemoteAddr() }
func (c *Conn) endpoint() transport.Endpoint        { return c.stream }

// SetHandler gives the connection's further callbacks to h, and offers it the unconsumed bytes. Called in a
// callback, it applies at once. A nil h is a Handler with no callbacks.
func (c *Conn) SetHandler(h *Handler) {
	c.handler.Store(cmp.Or(h, &noHandler))
	c.mark(reoffer | rehandled)
}

// call runs one of the handler's callbacks, and reports whether there was one.
func (c *Conn) call(r *reactor, callback func(*Conn)) bool {
	if callback != nil && !c.is(ending) {
		r.caller.run(&c.channel, func() { callback(c) })
	}
	return callback != nil
}

func (c *Conn) ready(r *reactor, events netpoll.Events) {
	if events&netpoll.Writable != 0 || c.phase < open {
		c.blocked = false
		c.mark(0)
	}
	if events&netpoll.Readable != 0 && c.phase >= open {
		c.read(r)
	}
}

// advance takes the steps of a connection's life in order. A callback may end the connection, after which the
// remaining steps do nothing.
func (c *Conn) advance(r *reactor) {
	c.arrive(r)
	if c.phase < open {
		c.establish(r)
	}
	if c.take(expired) {
		c.checkClocks(r)
	}
	if c.phase < open {
		c.abandonIfUnwanted(r)
		return
	}
	if r.stage != seam.Serving {
		c.followShutdown(r)
	}
	c.send(r)
	c.deliverHeld(r)
	c.advanceClose(r)
	if c.is(ending) || c.is(moving) && c.depart(r) {
		return
	}
	var events netpoll.Events
	if c.wantsInput() {
		events |= netpoll.Readable
	}
	if c.blocked {
		events |= netpoll.Writable
	}
	c.want(events)
}

func (c *Conn) establish(r *reactor) {
	o := c.opening
	err := c.stream.Establish()
	if err == nil && c.cfg.TLS != nil && c.phase < handshaking {
		c.beginHandshake(r)
		err = c.stream.Establish()
	}
	switch again := errors.Is(err, netpoll.ErrAgain); {
	case err == nil:
	case c.phase == handshaking:
		if r.core.Touch(); !again {
			c.abort(c.opError("handshake", err))
		}
		return
	case !again:
		c.abort(c.opError("dial", err))
		return
	case c.phase == fresh && o != nil && o.timeout > 0:
		c.phase = connecting
		c.setDeadline(r, o.timeout)
		return
	default:
		return
	}
	if o != nil && o.admit != nil {
		if o.reached = true; !o.admit() {
			c.abort(promise.ErrCanceled)
			return
		}
	}
	if c.phase == handshaking {
		c.set(secured)
	}
	c.phase, c.deadline = open, seam.Never
	c.noteTraffic(r)
	c.setIdleAlarm(r)
	if onOpen := c.handler.Load().OnOpen; onOpen == nil || r.caller.run(&c.channel, func() { onOpen(c) }) {
		c.opened(nil)
	}
}

// abandonIfUnwanted gives up on a connection that is not open yet, rather than wait for it only to close it.
func (c *Conn) abandonIfUnwanted(r *reactor) {
	switch unsent := c.Unsent(); {
	case r.stage == seam.Aborting:
		c.cutOff(r, unsent)
	case unsent > 0:
	case r.stage == seam.Dismissing:
		c.abort(c.opError("dial", executor.ErrShutdown))
	case c.is(closing):
		c.abort(nil)
	}
}

func (c *Conn) followShutdown(r *reactor) {
	if !c.warned {
		c.warned = true
		c.call(r, c.handler.Load().OnShutdown)
	}
	switch {
	case r.stage == seam.Dismissing:
		c.beginClose(closing)
	case r.stage == seam.Aborting && c.phase == lingering:
		c.abort(nil) // the kernel has it all, and a reset would drop it
	case r.stage == seam.Aborting:
		c.send(r)
		c.cutOff(r, c.Unsent())
	}
}
