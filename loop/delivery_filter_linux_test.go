//go:build (amd64 || arm64) && !eddy_portable

package loop_test

import (
	"errors"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/kernel"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// These tests give a closing connection the answers of macOS and FreeBSD.

// lingering returns a connection on Away that has shut both halves, and has sent less than all to its peer, which is not reading.
func lingering(r *rig, e *end) (peer *net.TCPConn, sent string) {
	nl := plainListen(r.T, "tcp")
	defer nl.Close()
	e.Config.Socket.WriteBuffer = 1 << 20
	c := conformance.Must(r, r.Dial(r.T.Context(), nl.Addr(), e))
	nc, err := nl.Accept()
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = nc.Close() })
	peer, sent = nc.(*net.TCPConn), conformance.Noise(200<<10)
	require.NoError(r.T, peer.SetReadBuffer(32<<10))
	r.Write(c, sent)
	conformance.Must(r, c.Flush())
	require.NoError(r.T, peer.CloseWrite())
	r.Until("both halves to be shut", func() bool {
		info, err := unix.GetsockoptTCPInfo(loop.SocketOf(c), unix.IPPROTO_TCP, unix.TCP_INFO)
		return err != nil || info.State == unix.BPF_TCP_LAST_ACK
	})
	r.On(r.Away, func() {}) // It has taken its first sample.
	return peer, sent
}

func reset(t *testing.T, nc *net.TCPConn) {
	require.NoError(t, errors.Join(nc.SetLinger(0), nc.Close()))
}

// Guarantees C6, C13.
func TestAConnectionThatNamesNoPeerOnceBothHalvesAreShutIsResetOnlyIfItHasEnded(t *testing.T) {
	if delegated(t) {
		return
	}
	r, served, cut := newRig(t), new(end), new(end)
	reader, sent := lingering(r, served)
	quitter, _ := lingering(r, cut)
	// These are macOS's answers. It keeps no error for a reset that comes after both halves are shut.
	answerCall(t, unix.SYS_GETPEERNAME, failWith(unix.EINVAL))
	answerCall(t, unix.SYS_GETSOCKOPT, failWith(0), unix.SOL_SOCKET)
	d, _, err := kernel.Sender{FD: netpoll.FD(loop.SocketOf(served.Conn())), Local: reader.RemoteAddr(), Shut: true}.Delivery()
	assert.Equal(t, transport.Unconfirmed, d)
	assert.NoError(t, err)

	reset(t, quitter)
	assert.ErrorIs(t, r.Closed(cut), unix.ECONNRESET)
	got, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Len(t, got, len(sent))
	assert.NoError(t, r.Closed(served))
}

// An emptying is a network whose dialed connections are judged as FreeBSD's are.
type emptying struct{ transport.Network }

type emptyingStream struct {
	transport.Stream
	shut bool
}

func (n emptying) Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	s, err := n.Network.Connect(to, o)
	return &emptyingStream{Stream: s}, err
}

func (s *emptyingStream) CloseWrite() error {
	s.shut = true
	return s.Stream.CloseWrite()
}

func (s *emptyingStream) Delivery() (transport.Delivery, int, error) {
	fd, _ := s.Socket()
	return kernel.Sender{FD: fd, Local: s.LocalAddr(), Shut: s.shut, ResetEmpties: true}.Delivery()
}

// Guarantee C13.
func TestBytesThatAResetTookOutOfTheSendBufferAreNotCalledDelivered(t *testing.T) {
	if delegated(t) {
		return
	}
	r, served, cut := newRig(t), new(end), new(end)
	loop.WrapNetwork(r.Away, func(n transport.Network) transport.Network { return emptying{n} })
	reader, _ := lingering(r, served)
	require.NoError(t, errOf(io.ReadAll(reader)))
	assert.NoError(t, r.Closed(served))

	quitter, _ := lingering(r, cut)
	inOneTurn(t, r.Away, func() {
		reset(t, quitter)
		r.Until("the reset", func() bool {
			_, err := unix.Getpeername(loop.SocketOf(cut.Conn()))
			return err != nil
		})
		answerCall(t, unix.SYS_IOCTL, failWith(0), unix.SIOCOUTQ) // FreeBSD's answer from now on
	})
	assert.ErrorIs(t, r.Closed(cut), unix.ECONNRESET)
}

// Guarantee C13.
func TestAnEmptiedSendBufferIsALossThoughAReadHasTakenTheError(t *testing.T) {
	if delegated(t) {
		return
	}
	answerCall(t, unix.SYS_IOCTL, failWith(0), unix.SIOCOUTQ)
	nl := plainListen(t, "tcp")
	defer nl.Close()
	nc := plainDial(t, nl.Addr()).(*net.TCPConn)
	peer, err := nl.Accept()
	require.NoError(t, err)
	fd, err := netpoll.Dup(nc)
	require.NoError(t, err)
	defer fd.Close()
	judge := func(s kernel.Sender, want transport.Delivery, wantErr error) {
		t.Helper()
		s.FD, s.Local, s.ResetEmpties = fd, nc.LocalAddr(), true
		d, _, err := s.Delivery()
		assert.Equal(t, want, d)
		assert.ErrorIs(t, err, wantErr)
	}
	judge(kernel.Sender{Reading: true}, transport.Delivered, nil)
	reset(t, peer.(*net.TCPConn))
	readErr := errOf(nc.Read(make([]byte, 1)))
	judge(kernel.Sender{}, transport.Unconfirmed, unix.ECONNRESET)
	judge(kernel.Sender{Shut: true, Reading: true}, transport.Unconfirmed, nil)
	judge(kernel.Sender{Shut: true, ReadErr: readErr}, transport.Unconfirmed, unix.ECONNRESET)
}
