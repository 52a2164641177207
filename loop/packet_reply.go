package loop

import (
	"net/netip"
	"time"
)

// A machine may have many addresses, and a client takes a reply only from the one that it asked. So a socket that is bound
// to all of them remembers which that was.

const (
	maxAskers  = 1 << 15 // in each generation
	askerLasts = 2 * time.Minute
)

// askedAt forgets a whole generation at a time.
type askedAt struct{ young, old map[netip.AddrPort]asking }

type asking struct {
	local netip.Addr
	when  time.Duration
}

func (c *PacketConn) noteAsked(r *reactor, by netip.AddrPort, at netip.Addr) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.asked
	if a.young == nil || len(a.young) == maxAskers {
		a.young, a.old = map[netip.AddrPort]asking{}, a.young
	}
	a.young[by] = asking{at, r.now()}
}

// replyFromLocked returns the zero address if the kernel is to choose.
func (c *PacketConn) replyFromLocked(to netip.AddrPort) netip.Addr {
	to = netip.AddrPortFrom(to.Addr().Unmap(), to.Port())
	last, ok := c.asked.young[to]
	if !ok {
		last, ok = c.asked.old[to]
	}
	if !ok || c.Loop().reactor.now()-last.when > askerLasts {
		return netip.Addr{}
	}
	return last.local
}
