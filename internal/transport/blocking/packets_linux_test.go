package blocking_test

import (
	"errors"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/blocking"
	"github.com/eddy/eddy/netpoll"
)

// Guarantee C13.
func TestNewsOfARefusalDoesNotCostTheNextDatagram(t *testing.T) {
	r := newRig(t)
	gone, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	var socket int
	p, err := blocking.Network{}.ConnectPackets(gone.LocalAddr(), netpoll.Options{Control: func(fd uintptr) error {
		socket = int(fd)
		return nil
	}})
	require.NoError(t, errors.Join(err, gone.Close()))
	defer p.Close()
	send := func(text string) (err error) { // The socket is not attached, so no read takes the error first.
		r.Until("the send", func() bool {
			_, err = p.Send([]transport.Packet{{Data: []byte(text)}}, nil)
			return !errors.Is(err, netpoll.ErrAgain)
		})
		return err
	}
	require.NoError(t, send("refused"))
	r.Until("the refusal", func() bool {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(socket)}}, 0)
		return n == 1
	})

	back, err := net.ListenPacket("udp4", gone.LocalAddr().String())
	require.NoError(t, err)
	defer back.Close()
	assert.ErrorIs(t, send("welcome"), syscall.ECONNREFUSED)
	require.NoError(t, back.SetDeadline(time.Now().Add(conformance.Patience)))
	got := make([]byte, 16)
	n, _, err := back.ReadFrom(got)
	assert.Equal(t, "welcome", string(got[:n]), err)
}
