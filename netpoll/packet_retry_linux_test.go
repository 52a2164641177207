//go:build !eddy_portable

package netpoll

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Guarantee C13.
func TestARefusalThatFindsTheReceiveBufferFullCostsNoOtherPacket(t *testing.T) {
	for name, send := range map[string]func(FD, []Packet) (int, error){"batched": FD.SendPackets, "one by one": FD.sendEach} {
		t.Run(name, func(t *testing.T) {
			onLoopbacks(t, func(t *testing.T, live FD, to netip.AddrPort) {
				server, self := boundUDP(t, to.Addr().String())
				require.NoError(t, closeLater(t, server).Configure("udp", Options{ReadBuffer: 1}))
				for range 64 {
					require.NoError(t, errorOf(live.SendPackets([]Packet{{Addr: self}})))
				}
				gone, closed := boundUDP(t, to.Addr().String())
				require.NoError(t, gone.Close())
				require.NoError(t, errorOf(send(server, []Packet{{Addr: closed}})))
				awaitReady(t, server, 0) // Only the error ends this wait.

				n, err := send(server, []Packet{{[]byte("reply"), to}})
				assert.ErrorIs(t, err, unix.ECONNREFUSED)
				require.Equal(t, 1, n)
				got, err := nextPackets(t, live)
				assert.Equal(t, []Packet{{[]byte("reply"), self}}, got, err)
			})
		})
	}
}

// Guarantee C15.
func TestAResendEndsWhateverTheKernelAnswers(t *testing.T) {
	n, err := resend(unix.ECONNREFUSED, func() error { return unix.EMSGSIZE })
	assert.Equal(t, 1, n)
	assert.ErrorIs(t, err, unix.EMSGSIZE)

	n, err = resend(unix.ECONNREFUSED, func() error { return ErrAgain })
	assert.Zero(t, n)
	assert.ErrorIs(t, err, unix.ECONNREFUSED)
}
