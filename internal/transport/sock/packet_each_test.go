//go:build (linux || darwin || freebsd) && !eddy_portable

package sock

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

func loopbackUDP(t *testing.T) (netpoll.FD, netip.AddrPort) {
	c, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer c.Close()
	fd, err := netpoll.Dup(c)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, fd.Close()) })
	return fd, netip.MustParseAddrPort(c.LocalAddr().String())
}

// receiveEachOf waits for n datagrams.
func receiveEachOf(t *testing.T, fd netpoll.FD, n int) []transport.Packet {
	packets := make([]transport.Packet, n+1)
	for i := range packets {
		packets[i].Data = make([]byte, 16)
	}
	for got := 0; got < n; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 20_000)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		require.Equal(t, 1, ready, "no datagram came: %v", err)
		more, err := receiveEach(fd, packets[got:])
		require.NoError(t, err)
		got += more
	}
	_, err := receiveEach(fd, packets[n:])
	assert.Equal(t, netpoll.ErrAgain, err)
	return packets[:n]
}

func TestDatagramsOneByOneKeepTheirBoundsAndSenders(t *testing.T) {
	a, from := loopbackUDP(t)
	b, to := loopbackUDP(t)
	mapped := netip.AddrPortFrom(netip.AddrFrom16(to.Addr().As16()), to.Port())
	n, err := sendEach(a, []transport.Packet{{Data: []byte("one"), Addr: to}, {Data: []byte{}, Addr: to}, {Data: []byte("three"), Addr: mapped}})
	require.NoError(t, err)
	assert.Equal(t, 3, n)
	assert.Equal(t, []transport.Packet{{Data: []byte("one"), Addr: from}, {Data: []byte{}, Addr: from}, {Data: []byte("three"), Addr: from}}, receiveEachOf(t, b, 3))
}

func TestDatagramsOneByOneStopAfterOneThatCannotBeSent(t *testing.T) {
	a, from := loopbackUDP(t)
	b, to := loopbackUDP(t)
	n, err := sendEach(a, []transport.Packet{{Data: []byte("sent"), Addr: to}, {Data: make([]byte, 1<<16), Addr: to}, {Data: []byte("left"), Addr: to}})
	assert.ErrorIs(t, err, unix.EMSGSIZE)
	assert.Equal(t, 2, n)
	assert.Equal(t, []transport.Packet{{Data: []byte("sent"), Addr: from}}, receiveEachOf(t, b, 1))
}

// Guarantee E6.
func TestDatagramsOneByOneGoToAConnectedPeerInBoundedBatches(t *testing.T) {
	b, to := loopbackUDP(t)
	a, err := Connect(net.UDPAddrFromAddrPort(to), netpoll.Options{})
	require.NoError(t, err)
	defer a.Close()
	n, err := sendEach(a, make([]transport.Packet, maxEach+1))
	require.NoError(t, err)
	assert.Equal(t, maxEach, n)
	receiveEachOf(t, b, maxEach)
}

func TestASocketOfBothFamiliesIsGivenAMappedAddress(t *testing.T) {
	sa, err := inFamilyOf(new(unix.SockaddrInet6), netip.MustParseAddrPort("127.0.0.1:7"))
	require.NoError(t, err)
	assert.Equal(t, &unix.SockaddrInet6{Addr: netip.MustParseAddr("::ffff:127.0.0.1").As16(), Port: 7}, sa)
}
