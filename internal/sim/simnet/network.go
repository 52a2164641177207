// Package simnet is a network in memory, on a virtual clock, whose every accident is drawn from a simulation's tape.
// Its hosts are [transport.Network]s, so the production channels run on it unchanged.
package simnet

import (
	"fmt"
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
	// Note enters a step in the trace, and returns its number.
	Note(Event) (step int)
	// Sent says that something has been put on the wire.
	Sent()
	// Cause returns the step that is under way, and Reading says that it is taking what the given step delivered.
	Cause() Cause
	Reading(step int)
}

// A Cause is a step of the trace, and the user's line behind it. It is zero if there is no trace.
type Cause struct {
	Step int
	Site string
}

// Conditions are what the network does to traffic. testkit.Network documents the fields.
type Conditions struct {
	Latency, Jitter          time.Duration
	Buffer                   int
	Refuse, Reset            float64
	Loss, Duplicate, Reorder float64
	Bandwidth                int
}

// An Event is something that happened to traffic, for the trace.
type Event struct {
	What     string
	Bytes    int
	From, To string // hosts
	Cause    Cause
	Fault    bool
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

	mu          sync.Mutex // guards the hosts and endpoints too
	conditions  Conditions
	hosts       map[string]*Host // by name and by address
	links       map[[2]*Host]*link
	listeners   bindings[*acceptor]
	sockets     bindings[*socket]
	names       int                                          // that were made up for listeners
	onSend      func(from, to string, silence time.Duration) // or nil
	slowedUntil time.Duration
	nextIP      netip.Addr // none below it is free
}

// New returns a network with no hosts.
func New(env Env, c Conditions) *Network {
	return &Network{
		env: env, conditions: c, hosts: map[string]*Host{}, links: map[[2]*Host]*link{},
		listeners: bindings[*acceptor]{}, sockets: bindings[*socket]{}, nextIP: netip.AddrFrom4([4]byte{10, 0, 0, 1}),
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
		for n.hosts[n.nextIP.String()] != nil {
			n.nextIP = n.nextIP.Next()
		}
		ip = n.nextIP
	}
	h := &Host{net: n, name: key, ip: ip, dialing: map[uint16]int{}, bound: map[place]struct{}{}}
	n.hosts[key], n.hosts[ip.String()] = h, h
	return h, nil
}

// Disturbed reports whether a host is down, or a link cut or held.
func (n *Network) Disturbed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	for ends, l := range n.links {
		if ends[0].down || ends[1].down || slices.ContainsFunc(l.ways[:], func(w Way) bool { return w.Cut || w.Held }) {
			return true
		}
	}
	return false
}

// after is [Env.After] for a function that needs the lock.
func (n *Network) after(d time.Duration, fn func()) {
	n.env.After(d, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		fn()
	})
}
