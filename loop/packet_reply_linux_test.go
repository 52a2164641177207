package loop_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/blocking"
	"github.com/eddy/eddy/internal/transport/system"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

func TestAReplyLeavesFromTheAddressThatWasAsked(t *testing.T) {
	r := newRig(t)
	later := &loop.PacketHandler{OnPacket: func(c *loop.PacketConn, p []byte, from netip.AddrPort) {
		assert.NoError(t, r.Away.Execute(func() { assert.NoError(t, errOf(c.WriteTo(p, from))) }))
	}}
	for _, network := range []string{"udp", "udp4"} {
		bound, err := r.Home.ListenPacket(network, ":0", later, loop.PacketConfig{})
		require.NoError(t, err)
		pc, err := net.ListenPacket(network, ":0")
		require.NoError(t, err)
		adopted, err := loop.AdoptPacket(pc, later, loop.PacketConfig{})
		require.NoError(t, err)
		conformance.Must(r, r.Home.Register(adopted))

		for _, c := range []*loop.PacketConn{bound, adopted} {
			_, port, err := net.SplitHostPort(c.LocalAddr().String())
			require.NoError(t, err)
			for _, host := range []string{"127.0.0.1", "127.0.0.9", "127.0.1.1"} {
				to := net.UDPAddrFromAddrPort(netip.MustParseAddrPort(host + ":" + port))
				roundTrip(t, plainDial(t, to), host) // a connected socket takes nothing from another address
			}
		}
	}
}

func TestADatagramThatWaitedForAdoptionIsAnsweredFromTheAddressThatWasAsked(t *testing.T) {
	for _, network := range []string{"udp4", "udp"} {
		r, pc := newRig(t), plainPacketListen(t, network, ":0")
		port := pc.LocalAddr().(*net.UDPAddr).Port
		client := plainDial(t, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 9), Port: port})
		say(t, client, "early")
		caller := plainPacketListen(t, "udp4", anyPort) // No reply can leave from the address that this one asks.
		require.NoError(t, errOf(caller.WriteTo([]byte("anyone?"), &net.UDPAddr{IP: net.IPv4(127, 255, 255, 255), Port: port})))

		c, err := loop.AdoptPacket(pc, echoPackets, loop.PacketConfig{})
		require.NoError(t, err)
		conformance.Must(r, r.Home.Register(c))
		hear(t, client, "early")
		hear(t, caller.(*net.UDPConn), "anyone?")
	}
}

var echoPackets = &loop.PacketHandler{OnPacket: func(c *loop.PacketConn, p []byte, from netip.AddrPort) { _, _ = c.WriteTo(p, from) }}

// A renumbered is a network whose one UDP socket says that each datagram came to an address that the machine lacks.
type renumbered struct {
	transport.Network
	transport.Packets
	lost netip.Addr
}

func (n *renumbered) ListenPackets(network, address string, o transport.ListenOptions) (_ transport.Packets, err error) {
	n.Packets, err = n.Network.ListenPackets(network, address, o)
	return n, err
}

func (n *renumbered) Receive(packets []transport.Packet, at []netip.Addr) (int, error) {
	count, err := n.Packets.Receive(packets, at)
	for i := range count {
		at[i] = n.lost
	}
	return count, err
}

func TestTheKernelChoosesWhereAReplyLeavesFromOnceTheAddressAskedIsGone(t *testing.T) {
	plainPacketListen(t, "udp6", "[::1]:0") // skips without IPv6
	for _, network := range []transport.Network{system.Network(), blocking.Network{}} {
		for loopback, lost := range map[string]string{"127.0.0.1": "198.51.100.7", "::1": "2001:db8::7"} {
			r := newRig(t)
			loop.WrapNetwork(r.Home, func(transport.Network) transport.Network {
				return &renumbered{Network: network, lost: netip.MustParseAddr(lost)}
			})
			h := *echoPackets
			h.OnError = func(_ *loop.PacketConn, err error) { assert.NoError(t, err) }
			c, err := r.Home.ListenPacket("udp", ":0", &h, loop.PacketConfig{Socket: netpoll.Options{Control: onLoopback}})
			require.NoError(t, err)
			client := plainDial(t, &net.UDPAddr{IP: net.ParseIP(loopback), Port: c.LocalAddr().(*net.UDPAddr).Port})
			say(t, client, "one")
			say(t, client, "two")
			hear(t, client, "one")
			hear(t, client, "two")
		}
	}
}

func TestAdoptPacketTakesMulticastAndWrappedSockets(t *testing.T) {
	r := newRig(t)
	adopt := func(pc net.PacketConn) *loop.PacketConn {
		c, err := loop.AdoptPacket(pc, echoPackets, loop.PacketConfig{})
		require.NoError(t, err)
		conformance.Must(r, r.Home.Register(c))
		return c
	}
	listen := func() *net.UDPConn {
		udp, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		require.NoError(t, err)
		return udp
	}
	roundTrip(t, plainDial(t, adopt(struct{ net.PacketConn }{listen()}).LocalAddr()), "wrapped")

	unused, err := loop.AdoptPacket(listen(), nil, loop.PacketConfig{})
	require.NoError(t, errors.Join(err, errOf(unused.WriteTo(nil, netip.MustParseAddrPort("127.0.0.1:1")))))
	assert.ErrorContains(t, unused.Close(), "1 datagrams unsent")
	assert.True(t, unused.Closed().IsDone())

	lo, err := net.InterfaceByName("lo")
	require.NoError(t, err)
	to := &net.UDPAddr{IP: net.IPv4(239, 255, 0, 77)}
	member, err := net.ListenMulticastUDP("udp4", lo, to)
	if err != nil {
		t.Skip("no multicast on loopback:", err)
	}
	to.Port = int(netip.MustParseAddrPort(adopt(member).LocalAddr().String()).Port())
	sender := listen() // its address keeps the datagram on loopback
	defer sender.Close()
	require.NoError(t, errors.Join(sender.SetDeadline(time.Now().Add(conformance.Patience)), errOf(sender.WriteTo([]byte("anyone?"), to))))
	hear(t, sender, "anyone?")
}

func TestGosResolverWorksOverADatagramView(t *testing.T) {
	r := newRig(t)
	server, err := r.Home.ListenPacket("udp", anyPort, &loop.PacketHandler{OnPacket: func(c *loop.PacketConn, query []byte, from netip.AddrPort) {
		question := query[12 : 12+bytes.IndexByte(query[12:], 0)+5]
		const header, answer = "\x81\x80\x00\x01\x00\x01\x00\x00\x00\x00", "\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x7f\x00\x00\x2a"
		_, _ = c.WriteTo(slices.Concat(query[:2], []byte(header), question, []byte(answer)), from)
	}}, loop.PacketConfig{})
	require.NoError(t, err)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		c, err := r.Away.DialPacket(ctx, "udp", server.LocalAddr().String(), nil, loop.PacketConfig{}).Await(ctx)
		if err != nil {
			return nil, err
		}
		nc, _ := c.NetPacketConn().(net.Conn)
		return nc, nil
	}
	ips, err := (&net.Resolver{PreferGo: true, Dial: dial}).LookupNetIP(t.Context(), "ip4", "service.eddy.test.")
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.42", ips[0].Unmap().String())

	require.NoError(t, errors.Join(server.Close(), conformance.Failure(r, server.Closed())))
	nc, err := dial(t.Context(), "", "")
	require.NoError(t, err)
	say(t, nc, "anyone?")
	assert.ErrorIs(t, errOf(nc.Read(make([]byte, 1))), syscall.ECONNREFUSED)
}
