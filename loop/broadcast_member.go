package loop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
)

// This file is how a broadcast's messages reach its members. Whoever holds a connection's lock may give it those that it
// lacks. A task on its loop does, and so does any call that has to come after them.

// An audience is the members on one loop. One that has moved stays in its old audience until that next delivers.
type audience struct {
	// Fixed at construction.
	of   *Broadcast
	loop *Loop
	task func()

	node    list.Node[*audience] // guarded by the broadcast's mu
	queued  atomic.Bool          // the task is; it clears this and then looks for messages
	reached atomic.Int64         // the end of the last message when a delivery last began

	mu      sync.Mutex
	members list.List[*member] // written under the broadcast's mu too
}

type member struct {
	of     *Broadcast
	conn   *Conn
	direct bool // it is given each message within Send

	node     list.Node[*member]
	audience *audience // guarded by the broadcast's mu; nil once it has left

	// Guarded by the connection's mu.
	last *message
	gap  bool // it lacks messages that may share a block with the next
}

func (b *Broadcast) seatLocked(m *member) {
	l := m.conn.Loop()
	a := b.onLoop[l]
	if a == nil {
		a = &audience{of: b, loop: l}
		a.node.Value, a.task = a, func() {
			a.queued.Store(false)
			a.deliver()
		}
		a.reached.Store(b.last.Load().end)
		b.onLoop[l] = a
		b.audiences.Push(&a.node)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	m.audience = a
	a.members.Push(&m.node)
}

func (b *Broadcast) unseatLocked(m *member) {
	a := m.audience
	a.mu.Lock()
	defer a.mu.Unlock()
	m.audience = nil
	if a.members.Remove(&m.node); a.members.Front() == nil {
		delete(b.onLoop, a.loop)
		b.audiences.Remove(&a.node)
	}
}

func (a *audience) deliver() {
	b := a.of
	a.reached.Store(b.last.Load().end)
	var moved []*member
	a.mu.Lock()
	for m := range a.members.All() {
		if m.catchUp(); m.conn.Loop() != a.loop {
			moved = append(moved, m)
		}
	}
	a.mu.Unlock()
	for _, m := range moved {
		b.mu.Lock()
		if m.audience != nil {
			b.unseatLocked(m)
			b.seatLocked(m)
			m.catchUp() // its new audience may have delivered the latest already
		}
		b.mu.Unlock()
	}
}

func (m *member) catchUp() {
	m.conn.mu.Lock()
	defer m.conn.mu.Unlock()
	if m.last.next.Load() != nil {
		m.conn.catchUpLocked()
	}
}

func (m *member) giveNow(next *message) {
	m.conn.mu.Lock()
	defer m.conn.mu.Unlock()
	m.conn.catchUpLocked()
	m.giveLocked(next)
}

func (m *member) giveLocked(next *message) {
	c, cfg := m.conn, m.of.cfg
	m.last = next
	unsent, size := c.weightLocked(), len(next.data)
	name, limit := "MaxOutput", c.cfg.MaxOutput
	if unsent > 0 && cfg.MaxOutput > 0 && cfg.MaxOutput < limit {
		name, limit = "BroadcastConfig.MaxOutput", cfg.MaxOutput
	}
	switch {
	case c.requested(requestCloseWrite | requestClose | requestAbort):
	case size <= limit-unsent:
		m.queueLocked(next.data)
	case cfg.Skip:
		m.gap = true
	default:
		_ = c.overflowLocked(fmt.Errorf("%w: a broadcast of %d bytes on top of %d, and %s is %d", ErrOutputLimit, size, unsent, name, limit))
	}
}

// queueLocked copies a small message where a reference would cost more: after a gap, where it would keep a block alive
// for a few bytes, and after a copy, which it would part from the next.
func (m *member) queueLocked(p []byte) {
	c := m.conn
	before, small := c.output.Cost(), len(p) < largeMessage
	if small && !c.output.Empty() && (m.gap || c.output.EndsWithCopy()) {
		c.output.Copy(p)
	} else {
		c.output.Borrow(p)
		m.gap = m.gap && !small
	}
	c.countBuffered(c.output.Cost() - before)
	c.noteQueuedLocked()
}

// catchUpLocked gives c the messages of all its broadcasts, in the order in which they were sent.
func (c *Conn) catchUpLocked() {
	memberships := c.peekExtras().memberships
	if len(memberships) == 1 {
		for m := memberships[0]; m.last.next.Load() != nil; {
			m.giveLocked(m.last.next.Load())
		}
	} else if len(memberships) > 1 {
		mergeLocked(memberships)
	}
}

func mergeLocked(memberships []*member) {
	type delivery struct {
		to *member
		*message
	}
	due := make([]delivery, 0, 16)
	limit := messages.Load() // a later one may follow a message that this pass has missed, and has a task of its own
	for _, m := range memberships {
		for next := m.last.next.Load(); next != nil && next.seq <= limit; next = next.next.Load() {
			due = append(due, delivery{m, next})
		}
	}
	slices.SortFunc(due, func(a, b delivery) int { return cmp.Compare(a.seq, b.seq) })
	for _, d := range due {
		d.to.giveLocked(d.message)
	}
}

func (c *Conn) leaveBroadcasts() {
	c.mu.Lock()
	memberships := slices.AppendSeq(slices.Clone(c.peekExtras().memberships), maps.Values(c.peekExtras().direct))
	c.mu.Unlock()
	for _, m := range memberships {
		m.of.Remove(c)
	}
}
