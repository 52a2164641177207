package loop

import (
	"errors"
	"fmt"
	"net"
	"unsafe"

	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// maxWrites bounds the system calls that one settling makes for one channel.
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
	return c.write(len(p), func(out *buffer.Output) { out.Copy(p) })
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
func (c *Conn) WriteShared(p []byte) (int, error) {
	return c.write(len(p), func(out *buffer.Output) { out.Share(p) })
}

func (c *Conn) write(size int, add func(*buffer.Output)) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch unsent := c.output.Len(); {
	case c.is(writeClosed | closing | ending):
		return 0, c.opError("write", net.ErrClosed)
	case size > c.cfg.MaxOutput-unsent:
		return 0, c.opError("write", fmt.Errorf("%w: %d bytes on top of %d, and MaxOutput is %d", ErrOutputLimit, size, unsent, c.cfg.MaxOutput))
	}
	add(&c.output)
	if c.output.Len() > c.cfg.HighWater && !c.set(unwritable) {
		c.flip()
	}
	c.mark(0)
	return size, nil
}

// flip notes a change of writability. The caller holds mu.
func (c *Conn) flip() {
	c.extra().flips++
	c.set(flipped)
}

// Writable reports whether it is a good time to write: it is not from when more than [ConnConfig.HighWater] bytes
// are unsent until they have drained to LowWater, nor once writes are refused.
func (c *Conn) Writable() bool { return !c.is(unwritable | writeClosed | closing | ending) }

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
		x := c.extra()
		x.flushes = append(x.flushes, flush{x.taken + int64(unsent), p})
	} else {
		p.Complete(struct{}{}, c.anyExtra().failure)
	}
	return p.Future()
}

func (c *Conn) peek(into [][]byte) [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	buffers := c.output.Peek(into)
	if x := c.anyExtra(); len(x.flushes) > 0 {
		// Anything but a socket may count none of a write until all of it has gone, and a Flush must not wait for
		// bytes that came after it.
		if _, socket := c.stream.Socket(); !socket {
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
func (c *Conn) maySend() bool { return c.phase >= open && !c.blocked && !c.is(ending|flipped) }

func (c *Conn) send(r *reactor) {
	c.announce(r)
	for range maxWrites {
		if c.blocked || c.is(ending) {
			return
		}
		buffers := c.peek(r.scratch.vectors[:0])
		if len(buffers) == 0 {
			return
		}
		n, err := c.stream.Write(buffers)
		clear(buffers)
		more := c.sent(r, n, err)
		c.announce(r)
		if !more {
			return
		}
	}
	c.mark(0)
}

// sent takes the result of a write, and reports whether another is called for.
func (c *Conn) sent(r *reactor, n int, err error) (more bool) {
	switch {
	case err == nil:
	case errors.Is(err, netpoll.ErrAgain):
		c.blocked = true
		return false
	default:
		c.breakOutput(c.opError("write", withUnsent(err, c.Unsent())))
		return false
	}
	r.meters.written.Add(uint64(n))
	c.noteTraffic(r)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.output.Consume(n)
	if x := c.anyExtra(); len(x.flushes) > 0 {
		x.taken += int64(n)
		for len(x.flushes) > 0 && x.flushes[0].until <= x.taken {
			x.flushes[0].promise.Resolve(struct{}{})
			x.flushes[0] = flush{}
			x.flushes = x.flushes[1:]
		}
	}
	if c.output.Len() <= c.cfg.LowWater && c.take(unwritable) {
		c.flip()
	}
	return c.output.Len() > 0
}

// announce tells the handler of the changes of writability so far.
func (c *Conn) announce(r *reactor) {
	if !c.is(flipped) {
		return
	}
	c.mu.Lock()
	x := c.extra()
	flips := x.flips
	x.flips = 0
	c.take(flipped)
	c.mu.Unlock()
	for range flips {
		c.toldStop = !c.toldStop
		if onWritable, writable := c.handler.Load().OnWritable, !c.toldStop; onWritable != nil {
			c.call(r, func(c *Conn) { onWritable(c, writable) })
		}
	}
}

// breakOutput gives up on sending, and leaves the rest to hearOut.
func (c *Conn) breakOutput(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropOutput(cause)
	c.take(unwritable)
	c.unread = true
	c.mark(writeClosed)
}

// dropOutput is for a caller that holds mu.
func (c *Conn) dropOutput(cause error) {
	x := c.extra()
	x.failure = cause
	c.output.Consume(c.output.Len())
	for _, f := range x.flushes {
		f.promise.Reject(cause)
	}
	x.flushes = nil
}
