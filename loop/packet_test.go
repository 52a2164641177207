package loop_test

import (
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// A jam is a network with one UDP socket, which takes nothing until it is cleared. Loopback itself never fills up.
type jam struct {
	transport.Network
	transport.Packets
	sink    atomic.Pointer[transport.Sink]
	cleared atomic.Bool
}

func (j *jam) ListenPackets(network, address string, o transport.ListenOptions) (_ transport.Packets, err error) {
	j.Packets, err = j.Network.ListenPackets(network, address, o)
	return j, err
}

func (j *jam) Attach(poller *transport.Poller, sink transport.Sink) error {
	j.sink.Store(&sink)
	return j.Packets.Attach(poller, sink)
}

func (j *jam) Want(events netpoll.Events) error { return j.Packets.Want(events &^ netpoll.Writable) }

func (j *jam) Send(packets []transport.Packet, from []netip.Addr) (int, error) {
	if !j.cleared.Load() {
		return 0, netpoll.ErrAgain
	}
	return j.Packets.Send(packets, from)
}

// jammed returns a socket on Home that has a datagram waiting for peer.
func jammed(r *rig, cfg loop.PacketConfig) (j *jam, c *loop.PacketConn, peer *net.UDPConn) {
	j = new(jam)
	loop.WrapNetwork(r.Home, func(n transport.Network) transport.Network {
		j.Network = n
		return j
	})
	c, err := r.Home.ListenPacket("udp", anyPort, nil, cfg)
	require.NoError(r.T, err)
	peer = plainDial(r.T, c.LocalAddr()).(*net.UDPConn)
	require.NoError(r.T, errOf(c.WriteTo([]byte("waiting"), netip.MustParseAddrPort(peer.LocalAddr().String()))))
	r.Until("the socket to be served", func() bool { return j.sink.Load() != nil })
	return j, c, peer
}

// Guarantees C6, E7.
func TestClosingWaitsForDatagramsThatTheKernelCannotTakeYet(t *testing.T) {
	r := newRig(t)
	j, c, peer := jammed(r, loop.PacketConfig{})
	require.NoError(t, c.Close())
	comesToRest(r, r.Home)
	assert.False(t, c.Closed().IsDone())
	j.cleared.Store(true)
	(*j.sink.Load()).Notify(netpoll.Writable)
	hear(t, peer, "waiting")
	conformance.Must(r, c.Closed())
}

// Guarantees C6, S7.
func TestDatagramsThatNeverGoAreReportedAtEitherTimeout(t *testing.T) {
	r := newRig(t)
	_, c, _ := jammed(r, loop.PacketConfig{CloseTimeout: moment})
	require.NoError(t, c.Close())
	err := conformance.Failure(r, c.Closed())
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.ErrorContains(t, err, "with 7 bytes unsent")

	r = newRig(t)
	_, c, _ = jammed(r, loop.PacketConfig{})
	assert.Equal(t, executor.Report{TimedOut: true, AbortedChannels: 1}, conformance.CutShort(r, r.Home.ShutdownGracefully(0, moment)))
	assert.ErrorIs(t, conformance.Failure(r, c.Closed()), executor.ErrShutdown)
}

// Guarantee C6.
func TestAViewsCloseReturnsTheLossOfDatagramsThatNeverGo(t *testing.T) {
	r := newRig(t)
	_, c, _ := jammed(r, loop.PacketConfig{CloseTimeout: moment})
	assert.ErrorIs(t, c.NetPacketConn().Close(), os.ErrDeadlineExceeded)
	assert.ErrorIs(t, conformance.Failure(r, c.Closed()), os.ErrDeadlineExceeded)
}
