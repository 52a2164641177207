// Package simnet is a network in memory, on a virtual clock, whose every accident is drawn from a simulation's tape.
// Its hosts are [transport.Network]s, so the production channels run on it unchanged.
package simnet

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

// Env is what the network needs from the simulation. It is called with the network locked.
type Env interface {
	Elapsed() time.Duration
	// After makes fn a step of its own, once d has passed.
	After(d time.Duration, fn func())
	// Choose returns a number below n, and Chance true with probability p.
	Choose(n int) int
	Chance(p float64) bool
	// Portion returns how many of n bytes one read or write moves.
	Portion(n int) int
	Note(Event)
}

// Conditions are what the network does to traffic. testkit.Network documents the fields.
type Conditions struct {
	Latency, Jitter          time.Duration
	Buffer                   int
	Refuse, Reset            float64
	Loss, Duplicate, Reorder float64
}

// An Event is something that happened to traffic, for the trace.
type Event struct {
	What     string
	Bytes    int
	From, To string // hosts
}

func (e Event) String() string {
	s := fmt.Sprintf("%s > %s: %s", e.From, e.To, e.What)
	if e.Bytes > 0 {
		s += fmt.Sprintf(", %d B", e.Bytes)
	}
	return s
}

// A Network is a set of hosts. Any goroutine may use it.
type Network struct {
	env Env

	mu         sync.Mutex // guards the hosts and endpoints too
	conditions Conditions
	hosts      map[string]*Host // by name and by address
	links      map[[2]*Host]*link
	listeners  bindings[*acceptor]
	sockets    bindings[*socket]
	names      int // that were made up for listeners
}

// A link is the way between two hosts.
type link struct {
	cut     bool
	latency time.Duration // negative for that of the conditions
	streams []*stream     // both ends of each connection, oldest first
	sweepAt int           // how many there may be before the finished ones are dropped
}

// New returns a network with no hosts.
func New(env Env, c Conditions) *Network {
	return &Network{
		env: env, conditions: c, hosts: map[string]*Host{}, links: map[[2]*Host]*link{},
		listeners: bindings[*acceptor]{}, sockets: bindings[*socket]{},
	}
}

// SetConditions applies to what is sent from now on, and its Buffer to sockets made from now on.
func (n *Network) SetConditions(c Conditions) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.conditions = c
}

func tidy(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Host returns the host with that name, making it if there is none. A name that is an IP address is its address.
func (n *Network) Host(name string) (*Host, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := tidy(name)
	if h := n.hosts[key]; h != nil {
		return h, nil
	}
	if key == "" || strings.ContainsAny(key, ":[] \t\r\n") {
		return nil, fmt.Errorf("%q is not a host name or an IPv4 address", name)
	}
	ip, err := netip.ParseAddr(key)
	if err != nil {
		ip = netip.AddrFrom4([4]byte{10, 0, 0, 1})
		for n.hosts[ip.String()] != nil {
			ip = ip.Next()
		}
	}
	h := &Host{net: n, name: key, ip: ip}
	n.hosts[key], n.hosts[ip.String()] = h, h
	return h, nil
}

// between calls fn with the link between two hosts that exist.
func (n *Network) between(a, b string, fn func(*link)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range []string{a, b} {
		if n.hosts[tidy(name)] == nil {
			return noSuchHost(name)
		}
	}
	fn(n.link(n.hosts[tidy(a)], n.hosts[tidy(b)]))
	return nil
}

func noSuchHost(name string) error {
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
	}
	return l
}

// Partition cuts the link between two hosts, or mends it.
func (n *Network) Partition(a, b string, cut bool) error {
	return n.between(a, b, func(l *link) {
		l.cut = cut
		for _, s := range l.streams {
			s.pump()
		}
	})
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

// delay draws how long something takes to cross l.
func (n *Network) delay(l *link) time.Duration {
	const levels = 8
	d := l.latency
	if d < 0 {
		d = n.conditions.Latency
	}
	if jitter := n.conditions.Jitter; jitter > 0 {
		d += jitter * time.Duration(n.env.Choose(levels+1)) / levels
	}
	return d
}

// after is [Env.After] for a function that needs the lock.
func (n *Network) after(d time.Duration, fn func()) {
	n.env.After(d, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		fn()
	})
}
