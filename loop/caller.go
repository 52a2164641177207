package loop

import (
	"unsafe"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport"
)

// A caller runs channels' callbacks. One that does not return aborts its channel, and so has it updated again. That
// is all it takes to recover from a Goexit, which abandons whatever the loop was doing for the channel.
type caller struct {
	call     func(fn func(), failed func(error))
	failed   func(error)
	local    *goroutine.Local
	current  *channel
	returned bool

	// OnData's arguments and result, which are here so that calling it allocates nothing.
	data struct {
		run      func()
		fn       func(*Conn, []byte) int
		conn     *Conn
		in       []byte
		consumed int
	}
	datagram struct { // OnPacket's, likewise
		run    func()
		conn   *PacketConn
		packet transport.Packet
	}
}

func (k *caller) init(call func(func(), func(error)), local *goroutine.Local) {
	k.call, k.local = call, local
	k.failed = func(err error) {
		k.returned = false
		k.current.abort(err)
	}
	d, g := &k.data, &k.datagram
	d.run = func() { d.consumed = d.fn(d.conn, d.in) }
	g.run = func() { g.conn.handler.OnPacket(g.conn, g.packet.Data, g.packet.Addr) }
}

// run calls fn on behalf of ch, and reports whether it returned.
func (k *caller) run(ch *channel, fn func()) bool {
	k.current, k.returned = ch, true
	if running, inner := ch.running, fn; running != nil {
		fn = func() {
			running()
			inner()
		}
	}
	k.call(fn, k.failed)
	k.current = nil
	return k.returned
}

func (k *caller) onData(fn func(*Conn, []byte) int, c *Conn, in []byte) (consumed int) {
	d := &k.data
	d.fn, d.conn, d.in, d.consumed = fn, c, in, 0
	k.local.Lent = in
	k.run(&c.channel, d.run)
	k.local.Lent = nil
	d.fn, d.conn, d.in = nil, nil, nil
	return d.consumed
}

func (k *caller) onPacket(c *PacketConn, p transport.Packet) {
	g := &k.datagram
	g.conn, g.packet = c, p
	k.run(&c.channel, g.run)
	g.conn, g.packet = nil, transport.Packet{}
}

// isLent reports whether p begins within the memory that the running callback was lent, on whichever loop.
func isLent(p []byte) bool {
	local := goroutine.Mine()
	return local != nil && uintptr(unsafe.Pointer(unsafe.SliceData(p)))-uintptr(unsafe.Pointer(unsafe.SliceData(local.Lent))) < uintptr(len(local.Lent))
}
