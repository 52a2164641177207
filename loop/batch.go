package loop

import "github.com/eddy/eddy/netpoll"

// A connection whose last read was smaller than this joins a batch. For more, copying costs more than the call.
const slotSize = 4 << 10

// A batch gathers connections' reads, or their writes, for one system call. It only stands in for the call: what is
// done before and after is the same as without it. A nil batch gathers nothing.
//
// A gathered descriptor stays valid, since only an update closes or moves a connection, and a batch is over by then.
type batch struct {
	conns     [netpoll.MaxTransfers]*Conn
	transfers [netpoll.MaxTransfers]netpoll.Transfer
	slots     *[netpoll.MaxTransfers][slotSize]byte
	len       int
	made      bool // the reads have been made, and those from cursor on are yet to be delivered
	cursor    int
}

// addRead reports whether the batch will read for c.
func (b *batch) addRead(r *reactor, c *Conn) bool {
	if b == nil || c.largeReads {
		return false
	}
	fd, ok := c.stream().Socket()
	if !ok {
		return false
	}
	if b.slots == nil {
		b.slots = new([netpoll.MaxTransfers][slotSize]byte)
	}
	if b.add(c, netpoll.Transfer{FD: fd, Data: b.slots[b.len][:]}) {
		b.receive(r)
	}
	return true
}

func (b *batch) add(c *Conn, t netpoll.Transfer) (full bool) {
	b.conns[b.len], b.transfers[b.len] = c, t
	b.len++
	return b.len == len(b.conns)
}

func (b *batch) take(i int) (*Conn, netpoll.Transfer) {
	c, t := b.conns[i], b.transfers[i]
	b.conns[i], b.transfers[i] = nil, netpoll.Transfer{}
	return c, t
}

// receive makes the gathered reads, and delivers them.
func (b *batch) receive(r *reactor) {
	if b != nil && b.len > 0 {
		r.poller.Transfer(b.transfers[:b.len])
		b.made = true
		b.deliver(r)
	}
}

// deliver can be called again after a Goexit.
func (b *batch) deliver(r *reactor) {
	if b == nil || !b.made {
		return
	}
	for b.cursor < b.len {
		c, t := b.take(b.cursor)
		b.cursor++
		c.received(r, t.Data[:t.N], t.Err)
	}
	b.len, b.cursor, b.made = 0, 0, false
}

// send makes the first write of each connection among due, ahead of its update. It runs no callback.
func (b *batch) send(r *reactor, due []*channel) {
	if b == nil || len(due) < 2 || r.core.OwesEndings() {
		return
	}
	for _, ch := range due {
		c, ok := ch.node.Value.(*Conn)
		if !ok || !ch.belongsTo(r) || c.inSendBatch || !c.maySend() {
			continue
		}
		fd, ok := c.stream().Socket()
		if buffers := c.peek(r.scratch.vectors[:0:2]); ok && len(buffers) == 1 {
			c.inSendBatch = true // one that has moved away and back may be listed twice
			if b.add(c, netpoll.Transfer{FD: fd, Send: true, Data: buffers[0]}) {
				b.sendGathered(r)
			}
		}
	}
	b.sendGathered(r)
	clear(r.scratch.vectors[:2])
}

func (b *batch) sendGathered(r *reactor) {
	r.poller.Transfer(b.transfers[:b.len])
	for i := range b.len {
		c, t := b.take(i)
		c.inSendBatch = false
		c.sent(r, t.N, t.Err)
	}
	b.len = 0
}
