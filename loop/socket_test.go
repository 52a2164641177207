//go:build linux && !eddy_portable

package loop_test

import (
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

func option(t *testing.T, c *loop.Conn, level, name int) int {
	value, err := unix.GetsockoptInt(loop.SocketOf(c), level, name)
	require.NoError(t, err)
	return value
}

// threeWays returns an accepted, a dialed and an adopted connection.
func threeWays(t *testing.T, network string, o netpoll.Options) []*loop.Conn {
	r, cfg := conformance.NewRig(t, conformance.RealTime(t, network)), loop.ConnConfig{Socket: o}
	s, c := r.Connect(&end{Config: cfg}, &end{Config: cfg})
	a, _ := adopted(r, network, &end{Config: cfg})
	conformance.Must(r, r.Home.Register(a))
	return []*loop.Conn{s, c, a}
}

func TestTCPOptionsReachEveryKindOfConnection(t *testing.T) {
	tcp := func(c *loop.Conn) []int {
		return []int{
			option(t, c, unix.IPPROTO_TCP, unix.TCP_NODELAY), option(t, c, unix.SOL_SOCKET, unix.SO_KEEPALIVE),
			option(t, c, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE), option(t, c, unix.IPPROTO_TCP, unix.TCP_KEEPINTVL),
		}
	}
	for _, c := range threeWays(t, "tcp", netpoll.Options{}) {
		assert.Equal(t, []int{1, 1, 15, 15}, tcp(c))
	}
	for _, c := range threeWays(t, "tcp", netpoll.Options{Nagle: true, KeepAlive: 1500 * time.Millisecond}) {
		assert.Equal(t, []int{0, 1, 2, 2}, tcp(c))
	}
	control := func(fd uintptr) error { return unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 3) }
	for _, c := range threeWays(t, "tcp", netpoll.Options{KeepAlive: -1, Control: control}) {
		assert.Zero(t, option(t, c, unix.SOL_SOCKET, unix.SO_KEEPALIVE))
		assert.Equal(t, 3, option(t, c, unix.IPPROTO_TCP, unix.TCP_KEEPCNT))
	}
}

func TestBufferSizesReachEveryKindOfConnection(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		for _, c := range threeWays(t, network, netpoll.Options{ReadBuffer: 10_000, WriteBuffer: 20_000}) {
			assert.Equal(t, 2*10_000, option(t, c, unix.SOL_SOCKET, unix.SO_RCVBUF), network) // Linux doubles them
			assert.Equal(t, 2*20_000, option(t, c, unix.SOL_SOCKET, unix.SO_SNDBUF), network)
		}
	}
}

// Without Nagle's algorithm, each system call is a segment.
func TestATurnsWritesGoOutInOneSystemCall(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		server := &end{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int { return conformance.Echo(c, in[:1]) }}}
		nc, text := plainPeer(r, server), conformance.Noise(3000)
		inOneTurn(t, r.Home, func() { say(t, nc, text) })
		hear(t, nc, text)
		info, err := unix.GetsockoptTCPInfo(loop.SocketOf(server.Conn()), unix.IPPROTO_TCP, unix.TCP_INFO)
		require.NoError(t, err)
		assert.EqualValues(t, 1, info.Data_segs_out-info.Total_retrans)
	})
}

// Guarantee C10.
func TestAnUnconnectedSocketHearsWhichDatagramFailedAndGoesOn(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		errs, got := make(chan error, 8), make(chan string, 8)
		c, err := r.Home.ListenPacket("udp", anyPort, &loop.PacketHandler{
			OnPacket: func(_ *loop.PacketConn, p []byte, _ netip.AddrPort) { got <- string(p) },
			OnError:  func(_ *loop.PacketConn, err error) { errs <- err },
		}, loop.PacketConfig{})
		require.NoError(t, err)
		gone, err := net.ListenPacket("udp", anyPort)
		require.NoError(t, err)
		require.NoError(t, gone.Close())
		self, closed := c.LocalAddr().(*net.UDPAddr).AddrPort(), gone.LocalAddr().(*net.UDPAddr).AddrPort()
		r.On(r.Home, func() {
			assert.NoError(t, errOf(c.WriteTo([]byte("refused"), closed)))
			assert.NoError(t, errOf(c.WriteTo([]byte("first"), self)))
			assert.ErrorIs(t, errOf(c.WriteTo(make([]byte, 70_000), self)), syscall.EMSGSIZE)
			assert.NoError(t, errOf(c.WriteTo([]byte("second"), self)))
		})
		assert.Equal(t, []string{"first", "second"}, []string{soon(t, got), soon(t, got)})
		refused := soon(t, errs)
		assert.ErrorIs(t, refused, syscall.ECONNREFUSED)
		assert.ErrorContains(t, refused, closed.String())
		comesToRest(r, r.Home)
		assert.Empty(t, errs)
	})
}

func TestASocketAdoptedAsAFileCanBeHalfClosed(t *testing.T) {
	r := newRig(t)
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	ends := []*end{new(end), conformance.Echoing()}
	for i, e := range ends {
		c, err := loop.AdoptFile(os.NewFile(uintptr(fds[i]), "socket"), r.Track(e), loop.ConnConfig{})
		require.NoError(t, err)
		conformance.Must(r, r.Home.Register(c))
	}
	r.Write(ends[0].Conn(), "ping")
	require.NoError(t, ends[0].Conn().CloseWrite())
	r.Got(ends[0], "ping")
	assert.NoError(t, r.Closed(ends[0]))
}
