//go:build !eddy_portable

package sock

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// boundUDP returns a socket that the caller closes.
func boundUDP(t *testing.T, host string) (netpoll.FD, netip.AddrPort) {
	pc, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.ParseIP(host)})
	if err != nil && host == "::1" {
		t.Skip(err)
	}
	require.NoError(t, err)
	defer pc.Close()
	fd, err := netpoll.Dup(pc)
	require.NoError(t, err)
	require.NoError(t, Configure(fd, "udp", netpoll.Options{}))
	local, err := LocalAddr(fd, "udp")
	require.NoError(t, err)
	return fd, local.(*net.UDPAddr).AddrPort()
}

func onLoopbacks(t *testing.T, test func(t *testing.T, fd netpoll.FD, self netip.AddrPort)) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host, func(t *testing.T) {
			fd, self := boundUDP(t, host)
			test(t, closeLater(t, fd), self)
		})
	}
}

func nextPackets(t *testing.T, fd netpoll.FD) ([]transport.Packet, error) {
	room := make([]transport.Packet, 2*maxPackets)
	for i := range room {
		room[i].Data = make([]byte, 16)
	}
	awaitReady(t, fd, netpoll.Readable)
	n, err := ReceivePackets(fd, room, nil)
	return room[:n], err
}

func TestPacketsGoInBatchesWithTheirBoundsAndSenders(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd netpoll.FD, self netip.AddrPort) {
		want := []transport.Packet{{Data: []byte{}, Addr: self}}
		for i := range maxPackets {
			want = append(want, transport.Packet{Data: fmt.Append(nil, i), Addr: self})
		}
		n, err := SendPackets(fd, want, nil)
		require.Equal(t, maxPackets, n, err)
		var got []transport.Packet
		for len(got) < n {
			more, err := nextPackets(t, fd)
			require.NoError(t, err)
			got = append(got, more...)
		}
		assert.ElementsMatch(t, want[:n], got)
		assert.Same(t, netpoll.ErrAgain, errorOf(ReceivePackets(fd, got, nil)))
	})
}

// Guarantee C10.
func TestNewsOfARefusalNamesItsAddressAndCostsNoOtherPacket(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd netpoll.FD, self netip.AddrPort) {
		gone, closed := boundUDP(t, self.Addr().String())
		require.NoError(t, gone.Close())
		good := []transport.Packet{{Data: []byte("good"), Addr: self}}
		for _, next := range []func() (int, error){
			func() (int, error) { return SendPackets(fd, good, nil) },
			func() (int, error) { return ReceivePackets(fd, []transport.Packet{{Data: make([]byte, 1)}}, nil) },
		} {
			require.NoError(t, errorOf(SendPackets(fd, []transport.Packet{{Addr: closed}}, nil)))
			awaitReady(t, fd, netpoll.Readable)
			n, err := next()
			assert.Zero(t, n)
			assert.ErrorIs(t, err, unix.ECONNREFUSED)
			assert.ErrorContains(t, err, closed.String())
		}
		require.NoError(t, errorOf(SendPackets(fd, good, nil)))
		got, err := nextPackets(t, fd)
		assert.Equal(t, good, got, err)
	})
}

func TestAPacketThatCannotBeSentIsSkippedWithItsError(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd netpoll.FD, self netip.AddrPort) {
		nowhere := netip.AddrPortFrom(netip.IPv6Loopback().WithZone("no such link"), self.Port())
		for want, bad := range map[string]transport.Packet{"message too long": {Data: make([]byte, 70_000), Addr: self}, "no such link": {Addr: nowhere}} {
			batch := []transport.Packet{{Data: []byte("good"), Addr: self}, bad}
			n, err := SendPackets(fd, batch, nil)
			require.NoError(t, err)
			require.Equal(t, 1, n)
			n, err = SendPackets(fd, batch[1:], nil)
			assert.Equal(t, 1, n)
			assert.ErrorContains(t, err, want)
			got, err := nextPackets(t, fd)
			assert.Equal(t, batch[:1], got, err)
		}
	})
}

func TestAConnectedSocketSendsToItsPeer(t *testing.T) {
	onLoopbacks(t, func(t *testing.T, fd netpoll.FD, self netip.AddrPort) {
		client, err := Connect(net.UDPAddrFromAddrPort(self), netpoll.Options{})
		require.NoError(t, err)
		require.NoError(t, errorOf(SendPackets(closeLater(t, client), []transport.Packet{{Data: []byte("hello")}}, nil)))
		got, err := nextPackets(t, fd)
		require.Len(t, got, 1, err)
		assert.Equal(t, "hello", string(got[0].Data))
	})
}
