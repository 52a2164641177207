//go:build !eddy_portable

package netpoll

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
)

// established returns the two ends of a new connection. The caller closes the first.
func established(t *testing.T, network, address string, o Options) (dialed, accepted FD) {
	ln, addr := listening(t, network, address)
	_, _, err := closeLater(t, ln).Accept()
	require.Same(t, ErrAgain, err)
	dialed, err = Connect(addr, o)
	require.NoError(t, err)
	awaitReady(t, dialed, Writable)
	require.NoError(t, dialed.Connected())
	awaitReady(t, ln, Readable)
	accepted, from, err := ln.Accept()
	require.NoError(t, err)

	local, err := dialed.LocalAddr(network)
	require.NoError(t, err)
	remote, err := dialed.RemoteAddr(network)
	require.NoError(t, err)
	assert.Equal(t, local, from)
	assert.Equal(t, addr.String(), remote.String())
	return dialed, closeLater(t, accepted)
}

// Guarantee C8.
func TestStreamsOfEachFamilyConnectCarryBytesAndHalfClose(t *testing.T) {
	for network, address := range map[string]string{"tcp4": "127.0.0.1:0", "tcp6": "[::1]:0", "unix": filepath.Join(t.TempDir(), "s")} {
		t.Run(network, func(t *testing.T) {
			a, b := established(t, network, address, Options{})
			for _, fd := range []FD{closeLater(t, a), b} {
				flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
				assert.Equal(t, unix.FD_CLOEXEC, flags, err)
			}
			assert.NoError(t, errors.Join(errorOf(a.Send()), errorOf(b.Receive(nil))))
			n, err := a.Send(slices.Repeat([][]byte{[]byte("ab")}, maxBuffers+1)...)
			require.NoError(t, errors.Join(err, a.CloseWrite()))
			assert.Equal(t, 2*maxBuffers, n)

			p := make([]byte, 1000)
			awaitReady(t, b, Readable)
			n, err = b.Receive(p)
			assert.Equal(t, slices.Repeat([]byte("ab"), maxBuffers), p[:n], err)
			awaitReady(t, b, Readable)
			assert.Same(t, io.EOF, errorOf(b.Receive(p)))
			assert.Same(t, ErrAgain, errorOf(a.Receive(p)))
		})
	}
}

func TestResetDropsWhatIsUndeliveredAndTellsThePeer(t *testing.T) {
	a, b := established(t, "tcp", "127.0.0.1:0", Options{})
	p := make([]byte, 16<<20)
	require.NoError(t, errorOf(a.Send(p)))
	undelivered, err := a.Undelivered()
	assert.Positive(t, undelivered, err)
	require.NoError(t, a.Reset())
	for err == nil {
		awaitReady(t, b, Readable)
		_, err = b.Receive(p)
	}
	assert.ErrorIs(t, err, unix.ECONNRESET)
	assert.ErrorAs(t, err, new(*os.SyscallError))
}

// Guarantee C10.
func TestAConnectThatCannotSucceedSaysWhy(t *testing.T) {
	ln, addr := listening(t, "tcp", "127.0.0.1:0")
	require.NoError(t, ln.Close())
	fd, err := Connect(addr, Options{})
	require.NoError(t, err)
	awaitReady(t, closeLater(t, fd), Writable)
	assert.ErrorIs(t, fd.Connected(), unix.ECONNREFUSED)

	assert.ErrorIs(t, errorOf(Connect(&net.UnixAddr{Net: "unix", Name: filepath.Join(t.TempDir(), "s")}, Options{})), os.ErrNotExist)
	assert.ErrorIs(t, errorOf(Connect(addr, Options{Control: func(uintptr) error { return io.ErrNoProgress }})), io.ErrNoProgress)
	assert.ErrorAs(t, errorOf(Connect(&net.TCPAddr{Port: 1}, Options{})), new(*net.AddrError))
	assert.ErrorContains(t, errorOf(Connect(&net.TCPAddr{IP: net.IPv6loopback, Zone: "no such link"}, Options{})), "no such link")
}

func TestOptionsBeyondTheKernelsRangeAreClamped(t *testing.T) {
	a, _ := established(t, "tcp", "127.0.0.1:0", Options{KeepAlive: 1000 * time.Hour, ReadBuffer: 1<<31 - 1, WriteBuffer: 4096, Nagle: true})
	require.NoError(t, closeLater(t, a).ReusePort())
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
	var ends [2]FD
	for i, fd := range fds {
		f := os.NewFile(uintptr(fd), "pipe")
		var err error
		ends[i], err = Dup(f)
		require.NoError(t, errors.Join(err, f.Close()))
		assert.Error(t, errorOf(Dup(f)))
		writeOnly, err := ends[i].WriteOnly()
		assert.Equal(t, i == 1, writeOnly, err)
	}
	r, w, p := closeLater(t, ends[0]), ends[1], make([]byte, 4<<20)
	assert.Same(t, ErrAgain, errorOf(r.Read(p)))
	assert.NoError(t, errorOf(r.Read(nil)))
	written, err := w.Write(p)
	require.NoError(t, err)
	assert.Same(t, ErrAgain, errorOf(w.Write(p)))
	require.NoError(t, w.Close())
	n, err := r.Read(p)
	assert.Equal(t, written, n, err)
	assert.Same(t, io.EOF, errorOf(r.Read(p)))
}
