//go:build !eddy_portable

package netpoll

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// boundUDP returns a socket that the caller closes.
func boundUDP(t *testing.T, host string) (FD, netip.AddrPort) {
	pc, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(host)})
	if err != nil && host == "::1" {
		t.Skip(err)
	}
	require.NoError(t, err)
	defer pc.Close()
	fd, err := Dup(pc)
	require.NoError(t, err)
	require.NoError(t, fd.Configure("udp", Options{}))
	local, err := fd.LocalAddr("udp")
	require.NoError(t, err)
	return fd, local.(*net.UDPAddr).AddrPort()
}

func onLoopbacks(t *testing.T, test func(t *testing.T, fd FD, self netip.AddrPort)) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			fd, self := boundUDP(t, host)
			test(t, closeLater(t, fd), self)
		})
	}
}

func nextPackets(t *testing.T, fd FD) ([]Packet, error) {
	room := make([]Packet, 2*maxPackets)
	for i := range room {
		room[i].Data = make([]byte, 16)
	}
	awaitReady(t, fd, Readable)
	n, err := fd.ReceivePackets(room)
	return room[:n], err
}

func TestPacketsGoInBatchesWithTheirBoundsAndSenders(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd FD, self netip.AddrPort) {
		want := []Packet{{[]byte{}, self}}
		for i := range maxPackets {
			want = append(want, Packet{fmt.Append(nil, i), self})
		}
		n, err := fd.SendPackets(want)
		require.Equal(t, maxPackets, n, err)
		var got []Packet
		for len(got) < n {
			more, err := nextPackets(t, fd)
			require.NoError(t, err)
			got = append(got, more...)
		}
		assert.ElementsMatch(t, want[:n], got)
		assert.Same(t, ErrAgain, errorOf(fd.ReceivePackets(got)))
	})
}

// Guarantee C10.
func TestNewsOfARefusalNamesItsAddressAndCostsNoOtherPacket(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd FD, self netip.AddrPort) {
		gone, closed := boundUDP(t, self.Addr().String())
		require.NoError(t, gone.Close())
		good := []Packet{{[]byte("good"), self}}
		for _, next := range []func() (int, error){
			func() (int, error) { return fd.SendPackets(good) },
			func() (int, error) { return fd.ReceivePackets([]Packet{{Data: make([]byte, 1)}}) },
		} {
			require.NoError(t, errorOf(fd.SendPackets([]Packet{{Addr: closed}})))
			awaitReady(t, fd, Readable)
			n, err := next()
			assert.Zero(t, n)
			assert.ErrorIs(t, err, unix.ECONNREFUSED)
			assert.ErrorContains(t, err, closed.String())
		}
		require.NoError(t, errorOf(fd.SendPackets(good)))
		got, err := nextPackets(t, fd)
		assert.Equal(t, good, got, err)
	})
}

func TestAPacketThatCannotBeSentIsSkippedWithItsError(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd FD, self netip.AddrPort) {
		nowhere := netip.AddrPortFrom(netip.IPv6Loopback().WithZone("no such link"), self.Port())
		for want, bad := range map[string]Packet{"message too long": {make([]byte, 70_000), self}, "no such link": {Addr: nowhere}} {
			batch := []Packet{{[]byte("good"), self}, bad}
			n, err := fd.SendPackets(batch)
			require.NoError(t, err)
			require.Equal(t, 1, n)
			n, err = fd.SendPackets(batch[1:])
			assert.Equal(t, 1, n)
			assert.ErrorContains(t, err, want)
			got, err := nextPackets(t, fd)
			assert.Equal(t, batch[:1], got, err)
		}
	})
}

func TestAConnectedSocketSendsToItsPeer(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd FD, self netip.AddrPort) {
		client, err := Connect(net.UDPAddrFromAddrPort(self), Options{})
		require.NoError(t, err)
		require.NoError(t, errorOf(closeLater(t, client).SendPackets([]Packet{{Data: []byte("hello")}})))
		got, err := nextPackets(t, fd)
		require.Len(t, got, 1, err)
		assert.Equal(t, "hello", string(got[0].Data))
	})
}
