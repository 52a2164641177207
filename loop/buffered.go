package loop

import (
	"cmp"
	"fmt"
	"slices"
)

// This file counts what a loop's connections buffer, and holds that to [Config.MaxBuffered]. A connection's bytes are
// in the meters of the loop that has it. Whoever changes them adds the difference: under mu for the output, and on the
// loop for the input.

// meters returns nil for a connection that is not counted.
func (c *Conn) meters() *meters {
	if l := c.Loop(); l != nil && !c.status.has(statusUncounted) {
		return &l.reactor.meters
	}
	return nil
}

func (c *Conn) countBuffered(n int) {
	if n != 0 {
		if m := c.meters(); m != nil {
			m.buffered.Add(int64(n))
		}
	}
}

func (c *Conn) appendInput(p []byte) {
	if len(p) > 0 {
		before := c.input.Cost()
		c.input.Append(p)
		c.countBuffered(c.input.Cost() - before)
	}
}

func (c *Conn) consumeInput(n int) {
	before := c.input.Cost()
	c.input.Consume(n)
	c.countBuffered(c.input.Cost() - before)
}

func (c *Conn) bufferedLocked() int {
	n := c.input.Cost() + c.output.Cost() + c.peekExtras().reclaimed
	if v := views.find(c); v != nil {
		n += v.value.counted
	}
	return n
}

// countLocked adds all that c holds to its loop's meters, or with a sign of -1 takes it out.
func (c *Conn) countLocked(sign int) {
	c.countBuffered(sign * c.bufferedLocked())
	if m := c.meters(); m != nil && c.status.has(statusUnwritable) {
		m.unwritable.Add(int64(sign))
	}
}

func (c *Conn) uncountLocked() {
	c.countLocked(-1)
	c.status.set(statusUncounted)
}

// setUnwritableLocked reports whether that is a change.
func (c *Conn) setUnwritableLocked(unwritable bool) bool {
	if c.status.has(statusUnwritable) == unwritable {
		return false
	}
	change := int64(1)
	if unwritable {
		c.status.set(statusUnwritable)
	} else {
		c.status.clear(statusUnwritable)
		change = -1
	}
	if m := c.meters(); m != nil {
		m.unwritable.Add(change)
	}
	return true
}

func (r *reactor) overLimit() bool {
	return r.maxBuffered > 0 && r.meters.buffered.Load() > r.maxBuffered
}

// keepUnderLimit aborts the connections that hold the most. It makes some room to spare, so that it need not look at all
// of them again for the next few bytes.
func (r *reactor) keepUnderLimit() {
	if !r.overLimit() {
		return
	}
	type holder struct {
		conn  *Conn
		bytes int
	}
	var holders []holder
	for k := range r.channels.All() {
		if c, ok := k.(*Conn); ok && !c.status.has(statusUncounted) {
			c.mu.Lock()
			if n := c.bufferedLocked(); n > 0 {
				holders = append(holders, holder{c, n})
			}
			c.mu.Unlock()
		}
	}
	slices.SortStableFunc(holders, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, h := range holders {
		if r.meters.buffered.Load() <= r.maxBuffered-r.maxBuffered/16 {
			break
		}
		h.conn.evict(r, fmt.Errorf("%w: this one has %d bytes, and Config.MaxBuffered is %d", ErrBufferLimit, h.bytes, r.maxBuffered))
	}
}

// evict frees the output at once. The input follows by the end of the turn, since a callback may be looking at it.
func (c *Conn) evict(r *reactor, cause error) {
	c.giveUp(r, c.opError("buffer", cause))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uncountLocked(); !c.output.Empty() {
		c.dropOutputLocked(cmp.Or(c.cause, cause))
	}
}

// checkLimit follows a write, and returns an error if that has cost c its life. Off the loop, the next flush checks.
func (c *Conn) checkLimit() error {
	l := c.Loop()
	if l == nil || !l.reactor.overLimit() || !l.InLoop() {
		return nil
	}
	if l.reactor.keepUnderLimit(); c.status.has(statusUncounted) {
		return c.writeError()
	}
	return nil
}
