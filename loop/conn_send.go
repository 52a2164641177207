package loop

import (
	"errors"
	"math"

	"github.com/eddy/eddy/netpoll"
)

// This file is the loop's side of a connection's output. conn_write.go is the writer's.

// maxWrites bounds the system calls that one update of a channel makes.
const maxWrites = 4

func (c *Conn) peek(into [][]byte) [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	buffers := c.output.Peek(into)
	if x := c.peekExtras(); len(x.flushes) > 0 {
		// Anything but a socket may count none of a write until all of it has gone, and a Flush must not wait for
		// bytes that came after it.
		if _, socket := c.stream().Socket(); !socket {
			return firstBytes(buffers, int(min(x.flushes[0].until-x.taken, math.MaxInt)))
		}
	}
	return buffers
}

func firstBytes(buffers [][]byte, n int) [][]byte {
	for i, p := range buffers {
		if len(p) >= n {
			buffers[i] = p[:n]
			clear(buffers[i+1:])
			return buffers[:i+1]
		}
		n -= len(p)
	}
	return buffers
}

// maySend is false until the handler has heard of the last change, so that it hears of each while it holds.
func (c *Conn) maySend() bool {
	return c.life >= lifeOpen && c.out == outputReady && !c.requested(requestAbort) &&
		!c.status.has(statusWritabilityChanged|statusWroteEarly)
}

func (c *Conn) send(r *reactor) {
	c.callOnWritable(r)
	for range maxWrites {
		if r.core.OwesEndings() && c.Unsent() > 0 {
			r.beforeSending(&c.channel)
		}
		if c.out != outputReady || c.requested(requestAbort) {
			return
		}
		var more bool
		if n, early, err := c.takeEarlyWrite(); early {
			more = c.sent(r, n, err)
		} else if buffers := c.peek(r.scratch.vectors[:0]); len(buffers) > 0 {
			n, err := c.stream().Write(buffers)
			clear(buffers)
			more = c.sent(r, n, err)
		} else if part := c.nextPart(); part != nil {
			more = part.send(c, r)
		} else {
			return
		}
		c.callOnWritable(r)
		if !more {
			return
		}
	}
	c.requestUpdate()
}

// sendLastLocked gives the transport what it will take of the writes that were accepted before one was refused.
func (c *Conn) sendLastLocked() {
	l := c.Loop()
	if l == nil || c.life < lifeOpen || c.out != outputReady || c.status.has(statusWroteEarly) || l.reactor.core.OwesEndings() {
		return
	}
	if buffers := c.output.Peek(l.reactor.scratch.vectors[:0]); len(buffers) > 0 {
		n, _ := c.stream().Write(buffers) // the refusal says more
		clear(buffers)
		l.reactor.meters.written.Add(uint64(n))
	}
}

// sent takes the result of a write, and reports whether another is called for.
func (c *Conn) sent(r *reactor, n int, err error) (more bool) {
	switch {
	case err == nil:
	case errors.Is(err, netpoll.ErrAgain):
		c.onOutput(r, outputWouldBlock)
		c.sampleIfBlocked(r)
		return false
	default:
		c.failOutput(r, c.opError("write", withUnsent(err, c.Unsent())))
		return false
	}
	r.meters.written.Add(uint64(n))
	c.noteOutput(r)
	if c.talk == asked {
		c.talk = answered
	}
	more = c.consume(n)
	if n >= largeWrite {
		c.noteLargeWrite(r)
	}
	return more
}

// consume removes what the stream has taken, and reports whether anything is left.
func (c *Conn) consume(n int) (more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.output.Mark() == markPart {
		c.consumePartLocked(n)
	} else {
		before := c.output.Cost()
		c.output.Consume(n)
		c.countBuffered(c.output.Cost() - before)
	}
	if x := c.peekExtras(); len(x.flushes) > 0 {
		x.taken += int64(n)
		for len(x.flushes) > 0 && x.flushes[0].until <= x.taken {
			x.flushes[0].promise.Resolve(struct{}{})
			c.status.set(statusWokeProducer)
			x.flushes[0] = flush{}
			x.flushes = x.flushes[1:]
		}
	}
	if c.status.has(statusUnwritable) && c.loadLocked() <= int64(c.cfg.LowWater) {
		c.setUnwritableLocked(false)
		c.noteWritabilityLocked()
		c.wakeProducerLocked(nil)
	}
	return !c.output.Empty()
}

// callOnWritable tells the handler of the changes of writability so far.
func (c *Conn) callOnWritable(r *reactor) {
	if !c.status.has(statusWritabilityChanged) {
		return
	}
	c.mu.Lock()
	x := c.ownExtras()
	changes := x.changes
	x.changes = 0
	c.status.clear(statusWritabilityChanged)
	c.mu.Unlock()
	for range changes {
		x.toldUnwritable = !x.toldUnwritable
		if onWritable, writable := c.handler.Load().OnWritable, !x.toldUnwritable; onWritable != nil {
			c.call(r, func(c *Conn) { onWritable(c, writable) })
		}
	}
}

func (c *Conn) failOutput(r *reactor, cause error) {
	c.mu.Lock()
	c.dropOutputLocked(cause)
	c.setUnwritableLocked(false)
	c.request(requestCloseWrite)
	c.mu.Unlock()
	c.onOutput(r, outputError)
}

// readRest has the transport read until it runs dry, whether or not it reports that there is input.
func (c *Conn) readRest(*reactor) { c.unread = true }

func (c *Conn) dropOutputLocked(cause error) {
	x := c.ownExtras()
	x.writeErr = cause
	c.countBuffered(-c.output.Cost() - x.reclaimed)
	c.output.Clear()
	x.parts, x.partBytes, x.reclaimed = nil, 0, 0
	c.wakeProducerLocked(cause)
	for _, f := range x.flushes {
		f.promise.Reject(cause)
	}
	x.flushes = nil
}
