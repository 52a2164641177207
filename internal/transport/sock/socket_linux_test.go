//go:build !eddy_portable

package sock

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/netpoll"
)

// established returns the two ends of a new connection. The caller closes the first.
func established(t *testing.T, network, address string, o netpoll.Options) (dialed, accepted netpoll.FD) {
	ln, addr := listening(t, network, address)
	_, _, err := Accept(closeLater(t, ln))
	require.Same(t, netpoll.ErrAgain, err)
	dialed, err = Connect(addr, o)
	require.NoError(t, err)
	awaitReady(t, dialed, netpoll.Writable)
	require.NoError(t, Connected(dialed))
	awaitReady(t, ln, netpoll.Readable)
	accepted, from, err := Accept(ln)
	require.NoError(t, err)

	local, err := LocalAddr(dialed, network)
	require.NoError(t, err)
	remote, err := RemoteAddr(dialed, network)
	require.NoError(t, err)
	assert.Equal(t, local, from)
	assert.Equal(t, addr.String(), remote.String())
	return dialed, closeLater(t, accepted)
}

// Guarantee C8.
const manyBuffers = 64 // what one Send takes

func TestStreamsOfEachFamilyConnectCarryBytesAndHalfClose(t *testing.T) {
	for network, address := range map[string]string{"tcp4": "127.0.0.1:0", "tcp6": "[::1]:0", "unix": filepath.Join(t.TempDir(), "s")} {
		t.Run(network, func(t *testing.T) {
			a, b := established(t, network, address, netpoll.Options{})
			for _, fd := range []netpoll.FD{closeLater(t, a), b} {
				flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
				assert.Equal(t, unix.FD_CLOEXEC, flags, err)
			}
			assert.NoError(t, errors.Join(errorOf(a.Send()), errorOf(b.Receive(nil))))
			n, err := a.Send(slices.Repeat([][]byte{[]byte("ab")}, manyBuffers+1)...)
			require.NoError(t, errors.Join(err, CloseWrite(a)))
			assert.Equal(t, 2*manyBuffers, n)

			p := make([]byte, 1000)
			awaitReady(t, b, netpoll.Readable)
			n, err = b.Receive(p)
			assert.Equal(t, slices.Repeat([]byte("ab"), manyBuffers), p[:n], err)
			awaitReady(t, b, netpoll.Readable)
			assert.Same(t, io.EOF, errorOf(b.Receive(p)))
			assert.Same(t, netpoll.ErrAgain, errorOf(a.Receive(p)))
		})
	}
}

func TestResetDropsWhatIsUndeliveredAndTellsThePeer(t *testing.T) {
	a, b := established(t, "tcp", "127.0.0.1:0", netpoll.Options{})
	p := make([]byte, 16<<20)
	require.NoError(t, errorOf(a.Send(p)))
	undelivered, err := Undelivered(a)
	assert.Positive(t, undelivered, err)
	require.NoError(t, Reset(a))
	for err == nil {
		awaitReady(t, b, netpoll.Readable)
		_, err = b.Receive(p)
	}
	assert.ErrorIs(t, err, unix.ECONNRESET)
	assert.ErrorAs(t, err, new(*os.SyscallError))
}

// Guarantee C10.
func TestAConnectThatCannotSucceedSaysWhy(t *testing.T) {
	ln, addr := listening(t, "tcp", "127.0.0.1:0")
	require.NoError(t, ln.Close())
	fd, err := Connect(addr, netpoll.Options{})
	require.NoError(t, err)
	awaitReady(t, closeLater(t, fd), netpoll.Writable)
	assert.ErrorIs(t, Connected(fd), unix.ECONNREFUSED)

	assert.ErrorIs(t, errorOf(Connect(&net.UnixAddr{Net: "unix", Name: filepath.Join(t.TempDir(), "s")}, netpoll.Options{})), os.ErrNotExist)
	assert.ErrorIs(t, errorOf(Connect(addr, netpoll.Options{Control: func(uintptr) error { return io.ErrNoProgress }})), io.ErrNoProgress)
	assert.ErrorAs(t, errorOf(Connect(&net.TCPAddr{Port: 1}, netpoll.Options{})), new(*net.AddrError))
	assert.ErrorContains(t, errorOf(Connect(&net.TCPAddr{IP: net.IPv6loopback, Zone: "no such link"}, netpoll.Options{})), "no such link")
}

func TestOptionsBeyondTheKernelsRangeAreClamped(t *testing.T) {
	a, _ := established(t, "tcp", "127.0.0.1:0", netpoll.Options{KeepAlive: 1000 * time.Hour, ReadBuffer: 1<<31 - 1, WriteBuffer: 4096, Nagle: true})
	require.NoError(t, ReusePort(closeLater(t, a)))
	for want, option := range map[int][2]int{
		32767: {unix.IPPROTO_TCP, unix.TCP_KEEPIDLE}, 0: {unix.IPPROTO_TCP, unix.TCP_NODELAY},
		8192: {unix.SOL_SOCKET, unix.SO_SNDBUF}, 1: {unix.SOL_SOCKET, unix.SO_REUSEPORT},
	} {
		got, err := unix.GetsockoptInt(int(a), option[0], option[1])
		assert.Equal(t, want, got, err)
	}
}

func TestAZoneIsANumberOrALinksName(t *testing.T) {
	lo, err := net.InterfaceByName("lo")
	require.NoError(t, err)
	numbered := ipv6(netip.IPv6Loopback().As16(), uint32(lo.Index))
	for _, ip := range []netip.Addr{numbered, numbered.WithZone("lo")} {
		zone, err := zoneOf(ip)
		assert.EqualValues(t, lo.Index, zone, err)
	}
}

func TestADuplicateOfAPipeNeverBlocksAndOutlivesTheOriginal(t *testing.T) {
	var fds [2]int
	require.NoError(t, unix.Pipe2(fds[:], unix.O_CLOEXEC))
	var ends [2]netpoll.FD
	for i, fd := range fds {
		f := os.NewFile(uintptr(fd), "pipe")
		var err error
		ends[i], err = netpoll.Dup(f)
		require.NoError(t, errors.Join(err, f.Close()))
		assert.Error(t, errorOf(netpoll.Dup(f)))
		writeOnly, err := WriteOnly(ends[i])
		assert.Equal(t, i == 1, writeOnly, err)
	}
	r, w, p := closeLater(t, ends[0]), ends[1], make([]byte, 4<<20)
	assert.Same(t, netpoll.ErrAgain, errorOf(r.Read(p)))
	assert.NoError(t, errorOf(r.Read(nil)))
	written, err := w.Write(p)
	require.NoError(t, err)
	assert.Same(t, netpoll.ErrAgain, errorOf(w.Write(p)))
	require.NoError(t, w.Close())
	n, err := r.Read(p)
	assert.Equal(t, written, n, err)
	assert.Same(t, io.EOF, errorOf(r.Read(p)))
}
