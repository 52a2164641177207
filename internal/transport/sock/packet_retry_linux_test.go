//go:build !eddy_portable

package sock

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// Guarantee C13.
func TestARefusalThatFindsTheReceiveBufferFullCostsNoOtherPacket(t *testing.T) {
	batched := func(fd netpoll.FD, packets []transport.Packet) (int, error) { return SendPackets(fd, packets, nil) }
	for name, send := range map[string]func(netpoll.FD, []transport.Packet) (int, error){"batched": batched, "one by one": sendEach} {
		t.Run(name, func(t *testing.T) {
			onLoopbacks(t, func(t *testing.T, live netpoll.FD, to netip.AddrPort) {
				server, self := boundUDP(t, to.Addr().String())
				require.NoError(t, Configure(closeLater(t, server), "udp", netpoll.Options{ReadBuffer: 1}))
				for range 64 {
					require.NoError(t, errorOf(SendPackets(live, []transport.Packet{{Addr: self}}, nil)))
				}
				gone, closed := boundUDP(t, to.Addr().String())
				require.NoError(t, gone.Close())
				require.NoError(t, errorOf(send(server, []transport.Packet{{Addr: closed}})))
				awaitReady(t, server, 0) // Only the error ends this wait.

				n, err := send(server, []transport.Packet{{Data: []byte("reply"), Addr: to}})
				assert.ErrorIs(t, err, unix.ECONNREFUSED)
				require.Equal(t, 1, n)
				got, err := nextPackets(t, live)
				assert.Equal(t, []transport.Packet{{Data: []byte("reply"), Addr: self}}, got, err)
			})
		})
	}
}

// Guarantee C15.
func TestAResendEndsWhateverTheKernelAnswers(t *testing.T) {
	n, err := resend(unix.ECONNREFUSED, func() error { return unix.EMSGSIZE })
	assert.Equal(t, 1, n)
	assert.ErrorIs(t, err, unix.EMSGSIZE)

	n, err = resend(unix.ECONNREFUSED, func() error { return netpoll.ErrAgain })
	assert.Zero(t, n)
	assert.ErrorIs(t, err, unix.ECONNREFUSED)
}
