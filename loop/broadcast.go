package loop

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/setting"
)

// BroadcastConfig says what becomes of a member that falls behind. The zero value aborts one that a message would take
// past its [ConnConfig.MaxOutput].
type BroadcastConfig struct {
	// MaxOutput, if it is not zero, is a lower limit on a member's unsent bytes. Set it above the largest burst, since
	// a loop sends only at the end of its turn. A member that has nothing unsent gets a message that is larger.
	MaxOutput int

	// Skip makes such a member miss the messages that do not fit, each of them whole. Otherwise it is aborted with an
	// error that matches [ErrOutputLimit], so no member ever sees a gap.
	Skip bool
}

// A Broadcast is a set of connections, on any loops, that all get the same messages in the same order. A connection
// leaves when it closes. Any goroutine may call its methods.
//
// A message is as if it were written to every member within Send: a later Write, Close or Remove comes after it. Yet
// Send makes one copy, and gives each loop one task.
type Broadcast struct {
	cfg  BroadcastConfig
	last atomic.Pointer[message] // written under mu

	// Guarded by mu, which is taken before an audience's, and that before a connection's.
	mu        sync.Mutex
	block     []byte // the latest messages' bytes, and room for the next
	audiences list.List[*audience]
	onLoop    map[*Loop]*audience
	direct    list.List[*member] // those that are in no audience
	members   int
}

// A message is a link in a list that only grows. Each member points to the last that it has been given, and so the
// older ones are collected.
type message struct {
	data []byte
	end  int64  // the cost of all messages up to and with this one
	seq  uint64 // its place among the messages of all broadcasts
	next atomic.Pointer[message]
}

// messages numbers those of all broadcasts, since a connection may be a member of several.
var messages atomic.Uint64

const (
	// Messages that follow each other in one block make one piece of a member's output.
	leastBlock, largestBlock = 256, 32 << 10
	// largeMessage is the size from which a message has memory of its own, so that no small one keeps it alive.
	largeMessage = 4 << 10

	// maxLazy is how many of a connection's broadcasts leave it to the loop to give it their messages, since each of its
	// writes has to ask those. Any further one gives them within Send.
	maxLazy = 8

	messageOverhead = 64
	// maxLag bounds the messages that wait for a loop that is busy. Past it, Send gives them to the members itself.
	maxLag = 4 << 20
)

// NewBroadcast returns a set with no members. It needs no closing.
func NewBroadcast(cfg BroadcastConfig) (*Broadcast, error) {
	if err := setting.NotNegative("loop: BroadcastConfig.MaxOutput", cfg.MaxOutput); err != nil {
		return nil, err
	}
	b := &Broadcast{cfg: cfg, onLoop: map[*Loop]*audience{}}
	b.last.Store(new(message))
	return b, nil
}

// Send sends a copy of p to those that are members now.
func (b *Broadcast) Send(p []byte) {
	for _, lagging := range b.publish(p) {
		lagging.deliver()
	}
}

func (b *Broadcast) publish(p []byte) (lagging []*audience) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(p) == 0 || b.members == 0 {
		return nil
	}
	last := b.last.Load()
	m := &message{data: b.copyLocked(p), end: last.end + int64(len(p)) + messageOverhead, seq: messages.Add(1)}
	last.next.Store(m)
	b.last.Store(m)
	for a := range b.audiences.All() {
		if !a.queued.Swap(true) {
			a.loop.Dispatch(a.task)
		} else if m.end-a.reached.Load() > maxLag {
			lagging = append(lagging, a)
		}
	}
	for d := range b.direct.All() {
		d.giveNow(m)
	}
	return lagging
}

func (b *Broadcast) copyLocked(p []byte) []byte {
	if len(p) >= largeMessage {
		return bytes.Clone(p)
	}
	if cap(b.block)-len(b.block) < len(p) {
		b.block = make([]byte, 0, max(len(p), min(2*cap(b.block), largestBlock), leastBlock))
	}
	b.block = append(b.block, p...)
	return b.block[len(b.block)-len(p):]
}

// Add makes c a member, unless it is one. It fails if c is not registered, or takes no more writes.
func (b *Broadcast) Add(c *Conn) error {
	if c == nil || c.Loop() == nil {
		return errors.New("loop: the connection is not registered")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	m := &member{of: b, conn: c, last: b.last.Load(), gap: true}
	m.node.Value = m
	isNew, err := c.enroll(m)
	switch {
	case !isNew:
		return err
	case m.direct:
		b.direct.Push(&m.node)
	default:
		b.seatLocked(m)
	}
	b.members++
	return nil
}

func (c *Conn) enroll(m *member) (isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch x := c.ownExtras(); {
	case c.requested(requestCloseWrite | requestClose | requestAbort):
		return false, c.opError("write", net.ErrClosed)
	case m.of.memberLocked(c) != nil:
		return false, nil
	case len(x.memberships) < maxLazy:
		x.memberships = append(x.memberships, m)
	case x.direct == nil:
		m.direct, x.direct = true, map[*Broadcast]*member{m.of: m}
	default:
		m.direct, x.direct[m.of] = true, m
	}
	return true, nil
}

// Remove takes c out, if it is a member. It still gets the messages that have been sent.
func (b *Broadcast) Remove(c *Conn) {
	if c == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	c.mu.Lock()
	m := b.memberLocked(c)
	c.mu.Unlock()
	if m == nil {
		return
	}
	b.members--
	if m.direct {
		b.direct.Remove(&m.node)
	} else {
		b.unseatLocked(m)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUpLocked()
	x := c.ownExtras()
	x.memberships = slices.DeleteFunc(x.memberships, func(other *member) bool { return other == m })
	delete(x.direct, b)
}

// memberLocked needs c's lock.
func (b *Broadcast) memberLocked(c *Conn) *member {
	for _, m := range c.peekExtras().memberships {
		if m.of == b {
			return m
		}
	}
	return c.peekExtras().direct[b]
}

// Len returns the number of members.
func (b *Broadcast) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.members
}
