package simnet

import (
	"cmp"
	"net"
	"slices"
	"time"
)

// A link is what lies between two hosts.
type link struct {
	ways    [2]Way        // from the host with the lower address, and to it
	latency time.Duration // negative for that of the conditions
	streams []*stream     // both ends of each connection, oldest first
	sweepAt int           // how many there may be before the finished ones are dropped
}

// A Way is one direction of a link.
type Way struct {
	Cut       bool          // streams stall, and datagrams are lost
	Held      bool          // both wait
	Delay     time.Duration // on top of the latency
	Bandwidth int           // bytes a second; zero for that of the conditions
	Throttle  int           // a bandwidth in place of that, while a fault lasts

	busyUntil time.Duration // with what has been sent, at that bandwidth
	lastSent  time.Duration
	waiting   []func() // deliver the datagrams that were held
}

func (l *link) way(from, to *Host) *Way {
	if to.ip.Less(from.ip) {
		return &l.ways[1]
	}
	return &l.ways[0]
}

// between calls fn with the link between two hosts that exist.
func (n *Network) between(a, b string, fn func(*link)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range []string{a, b} {
		if n.hosts[tidy(name)] == nil {
			return NoSuchHost(name)
		}
	}
	fn(n.link(n.hosts[tidy(a)], n.hosts[tidy(b)]))
	return nil
}

// NoSuchHost is the error for a name that no host has.
func NoSuchHost(name string) error {
	return &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
}

func (n *Network) link(a, b *Host) *link {
	if b.ip.Less(a.ip) {
		a, b = b, a
	}
	l := n.links[[2]*Host{a, b}]
	if l == nil {
		l = &link{latency: -1}
		n.links[[2]*Host{a, b}] = l
		if a.links = append(a.links, l); a != b {
			b.links = append(b.links, l)
		}
	}
	return l
}

// Alter changes the way from one host to another, and with both set, the way back too.
func (n *Network) Alter(from, to string, both bool, edit func(*Way)) error {
	return n.between(from, to, func(l *link) {
		ways := []*Way{l.way(n.hosts[tidy(from)], n.hosts[tidy(to)])}
		if both {
			ways = []*Way{&l.ways[0], &l.ways[1]}
		}
		for _, w := range ways {
			if edit(w); !w.Held {
				n.release(w)
			}
		}
		l.pump()
	})
}

// release gives each datagram that was held a step, in which the oldest is delivered.
func (n *Network) release(w *Way) {
	waiting := w.waiting
	w.waiting = nil
	for range waiting {
		n.after(0, func() {
			first := waiting[0]
			waiting = waiting[1:]
			first()
		})
	}
}

func (l *link) pump() {
	for _, s := range l.streams {
		s.pump()
		s.peer.pump() // which may have left the list, and have had a reset to send since
	}
}

// OnSend has fn told of each write and datagram, and of how long its way had been silent. The network is locked meanwhile.
func (n *Network) OnSend(fn func(from, to string, silence time.Duration)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.onSend = fn
}

func (n *Network) noteSend(from, to *Host, w *Way) {
	now := n.env.Elapsed()
	if n.onSend != nil {
		n.onSend(from.name, to.name, now-w.lastSent)
	}
	w.lastSent = now
}

// SetLatency gives the link between two hosts a latency of its own.
func (n *Network) SetLatency(a, b string, d time.Duration) error {
	return n.between(a, b, func(l *link) { l.latency = d })
}

// Reset breaks every connection between two hosts.
func (n *Network) Reset(a, b string) error {
	return n.between(a, b, func(l *link) {
		for _, s := range l.streams {
			s.broken()
		}
	})
}

func (l *link) add(ends ...*stream) {
	if len(l.streams) >= l.sweepAt {
		l.streams = slices.DeleteFunc(l.streams, func(s *stream) bool { return (s.closed || s.errno != 0) && len(s.out) == 0 })
		l.sweepAt = 2*len(l.streams) + 16
	}
	l.streams = append(l.streams, ends...)
}

func (n *Network) bandwidth(w *Way) int {
	return cmp.Or(w.Throttle, w.Bandwidth, n.conditions.Bandwidth)
}

// delay draws how long size bytes take to cross l by w, behind those that were sent before.
func (n *Network) delay(l *link, w *Way, size int) time.Duration {
	const levels = 8
	d := l.latency
	if d < 0 {
		d = n.conditions.Latency
	}
	if jitter := n.conditions.Jitter; jitter > 0 {
		d += jitter * time.Duration(n.env.Choose(levels+1)) / levels
	}
	if rate, now := n.bandwidth(w), n.env.Elapsed(); rate > 0 {
		w.busyUntil = max(w.busyUntil, now) + time.Duration(size)*time.Second/time.Duration(rate)
		d += w.busyUntil - now
	}
	if d += w.Delay; w.Throttle > 0 {
		n.slowedUntil = max(n.slowedUntil, n.env.Elapsed()+d)
	}
	return d
}

// SlowedUntil returns when the last of what was sent by a throttled way arrives.
func (n *Network) SlowedUntil() time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.slowedUntil
}
