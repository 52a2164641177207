package loop

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/netpoll"
)

var (
	streamNetworks = []string{"tcp", "tcp4", "tcp6", "unix", "local"}
	packetNetworks = []string{"udp", "udp4", "udp6"}
)

// A place is a network and an address, tidied.
type place struct{ network, address string }

func (p place) Network() string { return p.network }
func (p place) String() string  { return p.address }

func (p place) opError(op string, err error) error {
	return &net.OpError{Op: op, Net: p.network, Addr: p, Err: err}
}

// placeOf forgives letter case in the network and space around either, except around a path, where it is legal.
func placeOf(op, network, address string, known []string) (place, error) {
	p := place{strings.ToLower(strings.TrimSpace(network)), address}
	if p.network != "unix" {
		p.address = strings.TrimSpace(address)
	}
	if !slices.Contains(known, p.network) {
		return p, p.opError(op, net.UnknownNetworkError(network))
	}
	return p, nil
}

// bindable is placeOf for a call that is about to resolve the address where it stands. A routine has a name looked
// up first, off its executor, and prefers IPv4 as package net does.
func (l *Loop) bindable(network, address string, known []string) (place, error) {
	p, err := placeOf("listen", network, address, known)
	local := goroutine.Find()
	if err != nil || local == nil {
		return p, err
	}
	if _, err := l.reactor.network.Resolve(p.network, p.address); !errors.Is(err, netpoll.ErrAgain) {
		return p, nil
	}
	if _, err := local.Park(); err != nil {
		return p, p.opError("listen", err)
	}
	ctx := local.Routine.Context()
	addrs, err := executor.Go(ctx, l, func(ctx context.Context) ([]net.Addr, error) {
		return l.reactor.network.Lookup(ctx, p.network, p.address)
	}).Await(ctx)
	if err != nil {
		return p, p.opError("listen", err)
	}
	found := addrs[max(slices.IndexFunc(addrs, func(a net.Addr) bool { return !strings.HasPrefix(a.String(), "[") }), 0)].String()
	host, _, _ := net.SplitHostPort(p.address) // Lookup has split it too
	_, port, _ := net.SplitHostPort(found)
	if _, err := netip.ParseAddr(host); host == "" || err == nil { // only the port had a name
		found = net.JoinHostPort(host, port)
	}
	return place{p.network, found}, nil
}
