package loop

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"unsafe"

	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// maxWrites bounds the system calls that one update of a channel makes.
const maxWrites = 4

// A flush waits until the stream has taken so many bytes, as extras.taken counts them.
type flush struct {
	until   int64
	promise *promise.Promise[struct{}]
}

// Write queues a copy of p, to be sent by the end of the loop's turn. A write is whole: its bytes stay together, and
// if one call happens before another, on whatever goroutines, its bytes go first. One that would pass
// [ConnConfig.MaxOutput] is refused with [ErrOutputLimit], and one after a close with [net.ErrClosed].
func (c *Conn) Write(p []byte) (int, error) {
	return c.write(len(p), func(out *buffer.Output) { out.Copy(p[c.writeEarlyLocked(p):]) })
}

// WriteString is [Conn.Write] for a string.
func (c *Conn) WriteString(s string) (int, error) {
	return c.Write(unsafe.Slice(unsafe.StringData(s), len(s)))
}

// WriteBuffers is one [Conn.Write] of all the buffers, in order.
func (c *Conn) WriteBuffers(buffers ...[]byte) (int, error) {
	size := 0
	for _, p := range buffers {
		size += len(p)
	}
	return c.write(size, func(out *buffer.Output) {
		for _, p := range buffers {
			out.Copy(p)
		}
	})
}

// WriteShared is [Conn.Write] without the copy, for bytes that go to many connections. p must never change again.
// The bytes that a loop has lent to the running callback, such as OnData's, do change, and so are copied.
func (c *Conn) WriteShared(p []byte) (int, error) {
	if isLent(p) {
		return c.Write(p)
	}
	return c.write(len(p), func(out *buffer.Output) { out.Share(p) })
}

func (c *Conn) write(size int, add func(*buffer.Output)) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch unsent := c.output.Len(); {
	case c.requested(requestCloseWrite | requestClose | requestAbort):
		return 0, c.opError("write", net.ErrClosed)
	case size > c.cfg.MaxOutput-unsent:
		return 0, c.opError("write", fmt.Errorf("%w: %d bytes on top of %d, and MaxOutput is %d", ErrOutputLimit, size, unsent, c.cfg.MaxOutput))
	}
	add(&c.output)
	if c.output.Len() > c.cfg.HighWater && !c.status.set(statusUnwritable) {
		c.noteWritabilityLocked()
	}
	c.requestUpdate()
	return size, nil
}

func (c *Conn) noteWritabilityLocked() {
	c.ownExtras().changes++
	c.status.set(statusWritabilityChanged)
}

// Writable reports whether it is a good time to write: it is not from when more than [ConnConfig.HighWater] bytes
// are unsent until they have drained to LowWater, nor once writes are refused.
func (c *Conn) Writable() bool {
	return !c.status.has(statusUnwritable) && !c.requested(requestCloseWrite|requestClose|requestAbort)
}

// Unsent returns how many bytes have been written that the kernel has yet to take.
func (c *Conn) Unsent() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Len()
}

// Flush returns a future that succeeds when the kernel has taken all that was written so far, and fails if some of
// it is dropped. It cannot be canceled. Bytes are sent whether or not Flush is called.
func (c *Conn) Flush() *promise.Future[struct{}] {
	p := c.newPromise()
	c.mu.Lock()
	defer c.mu.Unlock()
	if unsent := c.output.Len(); unsent > 0 {
		x := c.ownExtras()
		x.flushes = append(x.flushes, flush{x.taken + int64(unsent), p})
	} else {
		p.Complete(struct{}{}, c.peekExtras().writeErr)
	}
	return p.Future()
}

// writeError returns why output was dropped or the connection was aborted, or nil.
func (c *Conn) writeError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.peekExtras().writeErr, c.cause)
}

func (c *Conn) peek(into [][]byte) [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	buffers := c.output.Peek(into)
	if x := c.peekExtras(); len(x.flushes) > 0 {
		// Anything but a socket may count none of a write until all of it has gone, and a Flush must not wait for
		// bytes that came after it.
		if _, socket := c.stream().Socket(); !socket {
			return firstBytes(buffers, int(x.flushes[0].until-x.taken))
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
		if c.out != outputReady || c.requested(requestAbort) {
			return
		}
		n, early, err := c.takeEarlyWrite()
		if !early {
			buffers := c.peek(r.scratch.vectors[:0])
			if len(buffers) == 0 {
				return
			}
			n, err = c.stream().Write(buffers)
			clear(buffers)
		}
		more := c.sent(r, n, err)
		c.callOnWritable(r)
		if !more {
			return
		}
	}
	c.requestUpdate()
}

// sent takes the result of a write, and reports whether another is called for.
func (c *Conn) sent(r *reactor, n int, err error) (more bool) {
	switch {
	case err == nil:
	case errors.Is(err, netpoll.ErrAgain):
		c.onOutput(r, outputWouldBlock)
		return false
	default:
		c.failOutput(r, c.opError("write", withUnsent(err, c.Unsent())))
		return false
	}
	r.meters.written.Add(uint64(n))
	c.noteTraffic(r)
	if c.peekExtras().awaitingPeer {
		c.ownExtras().delivery.progressAt = r.now()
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
	c.output.Consume(n)
	if x := c.peekExtras(); len(x.flushes) > 0 {
		x.taken += int64(n)
		for len(x.flushes) > 0 && x.flushes[0].until <= x.taken {
			x.flushes[0].promise.Resolve(struct{}{})
			x.flushes[0] = flush{}
			x.flushes = x.flushes[1:]
		}
	}
	if c.output.Len() <= c.cfg.LowWater && c.status.clear(statusUnwritable) {
		c.noteWritabilityLocked()
	}
	return c.output.Len() > 0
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
	c.status.clear(statusUnwritable)
	c.request(requestCloseWrite)
	c.mu.Unlock()
	c.onOutput(r, outputError)
}

// readRest has the transport read until it runs dry, whether or not it reports that there is input.
func (c *Conn) readRest(*reactor) { c.unread = true }

func (c *Conn) dropOutputLocked(cause error) {
	x := c.ownExtras()
	x.writeErr = cause
	c.output.Consume(c.output.Len())
	for _, f := range x.flushes {
		f.promise.Reject(cause)
	}
	x.flushes = nil
}
