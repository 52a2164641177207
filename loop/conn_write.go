package loop

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"unsafe"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/promise"
)

// A flush waits until the stream has taken so many bytes, as extras.taken counts them.
type flush struct {
	until   int64
	promise *promise.Promise[struct{}]
}

// Write queues a copy of p, to be sent by the end of the loop's turn. A write is whole: its bytes stay together, and
// if one call happens before another, on whatever goroutines, its bytes go first. One that would pass
// [ConnConfig.MaxOutput] is refused with [ErrOutputLimit], and one after a close with [net.ErrClosed].
func (c *Conn) Write(p []byte) (int, error) {
	return c.write(len(p), func(out *buffer.Output) int {
		rest := p[c.writeEarlyLocked(p):]
		out.Copy(rest)
		return len(rest)
	})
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
	return c.write(size, func(out *buffer.Output) int {
		for _, p := range buffers {
			out.Copy(p)
		}
		return size
	})
}

// WriteShared is [Conn.Write] without the copy, for bytes that go to many connections. p must never change again.
// The bytes that a loop has lent to the running callback, such as OnData's, do change, and so are copied.
func (c *Conn) WriteShared(p []byte) (int, error) {
	if isLent(p) {
		return c.Write(p)
	}
	return c.write(len(p), func(out *buffer.Output) int { return out.Share(p) })
}

// write calls add unless size bytes are refused. That returns how many it has copied.
func (c *Conn) write(size int, add func(*buffer.Output) int) (int, error) {
	err := c.queue(size, add)
	if err == nil {
		err = c.checkLimit()
	}
	if err != nil {
		return 0, err
	}
	return size, nil
}

func (c *Conn) queue(size int, add func(*buffer.Output) int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUpLocked()
	switch unsent := c.output.Len(); {
	case c.requested(requestCloseWrite | requestClose | requestAbort):
		return c.opError("write", net.ErrClosed)
	case size > c.cfg.MaxOutput-unsent:
		return c.opError("write", fmt.Errorf("%w: %d bytes on top of %d, and MaxOutput is %d", ErrOutputLimit, size, unsent, c.cfg.MaxOutput))
	}
	c.countBuffered(add(&c.output))
	c.noteQueuedLocked()
	return nil
}

func (c *Conn) noteQueuedLocked() {
	if c.running != nil {
		if w, ok := c.wire.(transport.Witness); ok {
			w.Written()
		}
	}
	if c.unsentLocked() > int64(c.cfg.HighWater) && c.setUnwritableLocked(true) {
		c.noteWritabilityLocked()
	}
	c.requestUpdate()
}

// These stand in the output for what is not bytes in memory.
const (
	markFile buffer.Mark = iota + 1
	markTLS
)

func (c *Conn) markLocked(m buffer.Mark) {
	c.output.AddMark(m)
	c.status.set(statusMarked)
}

func (c *Conn) unsentLocked() int64 { return int64(c.output.Len()) + c.peekExtras().fileBytes }

func (c *Conn) noteWritabilityLocked() {
	c.ownExtras().changes++
	c.status.set(statusWritabilityChanged)
}

// Writable reports whether it is a good time to write: it is not from when more than [ConnConfig.HighWater] bytes
// are unsent until they have drained to LowWater, nor once writes are refused.
func (c *Conn) Writable() bool {
	return !c.status.has(statusUnwritable) && !c.requested(requestCloseWrite|requestClose|requestAbort)
}

// Unsent returns how many bytes have been written that the kernel has yet to take, with those of files.
func (c *Conn) Unsent() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int(min(c.unsentLocked(), math.MaxInt))
}

// Flush returns a future that succeeds when the kernel has taken all that was written so far, and fails if some of
// it is dropped. It cannot be canceled. Bytes are sent whether or not Flush is called.
func (c *Conn) Flush() *promise.Future[struct{}] {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUpLocked()
	return c.flushLocked()
}

func (c *Conn) flushLocked() *promise.Future[struct{}] {
	p := c.newPromise()
	if unsent := c.unsentLocked(); unsent > 0 {
		x := c.ownExtras()
		x.flushes = append(x.flushes, flush{x.taken + unsent, p})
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
