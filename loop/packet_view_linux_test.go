package loop_test

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// onLoopback keeps a socket with a wildcard address from every other interface.
func onLoopback(fd uintptr) error { return syscall.BindToDevice(int(fd), "lo") }

func plainPacketListen(t *testing.T, network, address string) net.PacketConn {
	lc := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		closed := raw.Control(func(fd uintptr) { err = onLoopback(fd) })
		return errors.Join(closed, err)
	}}
	pc, err := lc.ListenPacket(t.Context(), network, address)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = pc.Close() })
	require.NoError(t, pc.SetDeadline(time.Now().Add(conformance.Patience)))
	return pc
}

// Guarantees C4, C10.
func TestADatagramViewSendsAndRefusesWhatPackageNetDoes(t *testing.T) {
	r := newRig(t)
	peer := plainPacketListen(t, "udp", "[::]:0")
	port := peer.LocalAddr().(*net.UDPAddr).Port
	v4, v6 := net.IPv4(127, 0, 0, 1), net.IPv6loopback
	targets := []net.Addr{
		nil, (*net.UDPAddr)(nil), &net.TCPAddr{IP: v4, Port: port}, &net.UDPAddr{IP: v4}, &net.UDPAddr{IP: v6},
		&net.UDPAddr{Port: port + 1<<16}, &net.UDPAddr{Port: port - 1<<16},
		&net.UDPAddr{IP: v6, Port: port, Zone: "lo"}, &net.UDPAddr{IP: v6, Port: port, Zone: "nonesuch"},
	}
	for _, ip := range []net.IP{nil, {}, {127}, v4, v4.To4(), v6, net.IPv4zero, net.IPv6zero} {
		targets = append(targets, &net.UDPAddr{IP: ip, Port: port})
	}
	outcome := func(pc net.PacketConn, size int, to net.Addr) string {
		room := make([]byte, 64<<10)
		if _, err := pc.WriteTo(room[:size], to); err != nil {
			errno, _ := errors.AsType[syscall.Errno](err)
			return fmt.Sprint("refused: ", errno)
		}
		n, _, err := peer.ReadFrom(room)
		return fmt.Sprint("arrived: ", n, err)
	}
	for _, at := range [][2]string{{"udp", anyPort}, {"udp4", ":0"}, {"udp", ":0"}, {"udp6", ":0"}, {"udp", "[::1]:0"}} {
		plain := plainPacketListen(t, at[0], at[1])
		c, err := r.Home.ListenPacket(at[0], at[1], nil, loop.PacketConfig{Socket: netpoll.Options{Control: onLoopback}})
		require.NoError(t, err)
		for _, to := range targets {
			for _, size := range []int{0, 65507, 65528} {
				want, got := outcome(plain, size, to), outcome(c.NetPacketConn(), size, to)
				if size > 65507 { // If there are two reasons, either will do.
					want, got = want[:len("refused")], got[:len("refused")]
				}
				assert.Equal(t, want, got, "%d bytes from %v to %#v", size, at, to)
			}
		}
	}
}

// Guarantee C6.
func TestAGoroutineCanBindAViewsPortOnceCloseHasReturned(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		peer, address := plainPacketListen(t, "udp", anyPort), anyPort
		for i := range 50 {
			c, err := r.Home.ListenPacket("udp", address, nil, loop.PacketConfig{})
			require.NoError(t, err)
			address = c.LocalAddr().String()
			pc := c.NetPacketConn()
			require.NoError(t, errOf(pc.WriteTo([]byte{byte(i)}, peer.LocalAddr())))
			require.NoError(t, pc.Close())
		}
		for i := range 50 {
			hear(t, peer.(*net.UDPConn), string([]byte{byte(i)}))
		}
	})
}
