package loop

import (
	"cmp"
	"errors"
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
// [ConnConfig.MaxOutput] is refused with [ErrOutputLimit] and aborts the connection, so that the peer never gets a
// stream with a hole. One after a close is refused with [net.ErrClosed].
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

// write calls add unless size bytes are refused.
func (c *Conn) write(size int, add func(*buffer.Output)) (int, error) {
	c.mu.Lock()
	err := c.queueLocked(size, add)
	c.mu.Unlock()
	if err == nil {
		err = c.checkLimit()
	}
	if err != nil {
		return 0, c.refused(err)
	}
	return size, nil
}

// refused follows a refusal, with no lock held, and returns it.
func (c *Conn) refused(err error) error {
	if errors.Is(err, ErrOutputLimit) {
		c.abort(err) // for one that is not registered
	} else if c.status.clear(statusOwesReply) {
		c.Loop().reactor.aborted.Add(1)
	}
	return err
}

func (c *Conn) queueLocked(size int, add func(*buffer.Output)) error {
	if err := c.admitLocked(size); err != nil {
		return err
	}
	before := c.output.Cost()
	add(&c.output)
	c.countBuffered(c.output.Cost() - before)
	c.noteQueuedLocked()
	return nil
}

// admitLocked returns nil if size more bytes may be queued. A call of refused must follow an error.
func (c *Conn) admitLocked(size int) error {
	c.catchUpLocked()
	switch weight := c.weightLocked(); {
	case c.requested(requestCloseWrite | requestClose | requestAbort):
		return c.opError("write", net.ErrClosed)
	case size > c.cfg.MaxOutput-weight:
		return c.overflowLocked(fmt.Errorf("%w: %d bytes on top of %d, and MaxOutput is %d", ErrOutputLimit, size, weight, c.cfg.MaxOutput))
	}
	return nil
}

// overflowLocked aborts c before another write can follow the one that did not fit.
func (c *Conn) overflowLocked(cause error) error {
	err := c.opError("write", cause)
	if c.Loop() != nil {
		c.endLocked(err)
		c.requestUpdate()
	}
	return err
}

func (c *Conn) noteQueuedLocked() {
	if c.running != nil {
		if w, ok := c.wire.(transport.Witness); ok {
			w.Written()
		}
	}
	if c.loadLocked() > int64(c.cfg.HighWater) && c.setUnwritableLocked(true) {
		c.noteWritabilityLocked()
	}
	c.requestUpdate()
}

// These stand in the output for what is not bytes in memory.
const (
	markPart buffer.Mark = iota + 1
	markTLS
)

func (c *Conn) markLocked(m buffer.Mark) {
	before := c.output.Cost()
	c.output.AddMark(m)
	c.countBuffered(c.output.Cost() - before)
	c.status.set(statusMarked)
}

func (c *Conn) removeMarkLocked() {
	before := c.output.Cost()
	c.output.RemoveMark()
	c.countBuffered(c.output.Cost() - before)
}

func (c *Conn) unsentLocked() int64 { return int64(c.output.Len()) + c.peekExtras().partBytes }

// flushCost is the memory that a flush takes, with its future.
const flushCost = 256

// weightLocked is the output as MaxOutput counts it.
func (c *Conn) weightLocked() int { return c.output.Weight(flushCost * len(c.peekExtras().flushes)) }

// loadLocked is the output as HighWater counts it.
func (c *Conn) loadLocked() int64 { return max(c.unsentLocked(), int64(c.weightLocked())) }

func (c *Conn) noteWritabilityLocked() {
	c.ownExtras().changes++
	c.status.set(statusWritabilityChanged)
}

// Writable reports whether it is a good time to write: it is not from when more than [ConnConfig.HighWater] bytes
// are unsent until they have drained to LowWater, nor once writes are refused.
func (c *Conn) Writable() bool {
	return !c.status.has(statusUnwritable) && !c.requested(requestCloseWrite|requestClose|requestAbort)
}

// WhenWritable returns a future that succeeds once the connection is [Conn.Writable], which may be now. It fails if
// writes are refused by then, and cannot be canceled. A producer awaits it before each write.
func (c *Conn) WhenWritable() *promise.Future[struct{}] {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUpLocked()
	if err := c.refusalLocked(); err != nil {
		return promise.Rejected[struct{}](&follower{ch: &c.channel}, err)
	}
	if !c.status.has(statusUnwritable) {
		return promise.Resolved(&follower{ch: &c.channel}, struct{}{})
	}
	x := c.ownExtras()
	if x.writable == nil {
		x.writable = c.newPromise()
	}
	return x.writable.Future()
}

// wakeProducerLocked completes WhenWritable, with cause if that is not nil.
func (c *Conn) wakeProducerLocked(cause error) {
	if x := c.peekExtras(); x.writable != nil {
		x.writable.Complete(struct{}{}, cmp.Or(cause, c.refusalLocked()))
		x.writable = nil
		c.status.set(statusWokeProducer)
	}
}

// refusalLocked returns why c takes no more writes, or nil.
func (c *Conn) refusalLocked() error {
	if !c.requested(requestCloseWrite | requestClose | requestAbort) {
		return nil
	}
	return cmp.Or(c.peekExtras().writeErr, c.cause, c.opError("write", net.ErrClosed))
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
	unsent := c.unsentLocked()
	if unsent == 0 {
		p := c.newPromise()
		p.Complete(struct{}{}, c.peekExtras().writeErr)
		return p.Future()
	}
	x := c.ownExtras()
	if n := len(x.flushes); n == 0 || x.flushes[n-1].until != x.taken+unsent {
		x.flushes = append(x.flushes, flush{x.taken + unsent, c.newPromise()})
	}
	return x.flushes[len(x.flushes)-1].promise.Future()
}

// writeError returns why output was dropped or the connection was aborted, or nil.
func (c *Conn) writeError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.peekExtras().writeErr, c.cause)
}
