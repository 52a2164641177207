//go:build unix

package loop_test

import (
	"errors"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

func TestASocketThatCarriesDatagramsIsRefusedAndLeftOpen(t *testing.T) {
	for network, address := range map[string]string{"udp": anyPort, "unixgram": conformance.RealTime(t, "unix").Address(nil)} {
		pc, err := net.ListenPacket(network, address)
		require.NoError(t, err)
		defer pc.Close()
		nc := plainDial(t, pc.LocalAddr())
		f, err := nc.(interface{ File() (*os.File, error) }).File()
		require.NoError(t, err)
		for _, err := range []error{errOf(loop.Adopt(nc, nil, loop.ConnConfig{})), errOf(loop.AdoptFile(f, nil, loop.ConnConfig{}))} {
			assert.ErrorIs(t, err, errors.ErrUnsupported, network)
			assert.ErrorContains(t, err, "datagrams", network)
		}
		assert.NoError(t, errors.Join(f.Close(), errOf(nc.Write([]byte("still mine")))))
	}
}

func TestASequencedPacketSocketAndItsListenerAreRefused(t *testing.T) {
	nl, err := net.Listen("unixpacket", conformance.RealTime(t, "unix").Address(nil))
	if err != nil {
		t.Skip(err)
	}
	defer nl.Close()
	assert.ErrorIs(t, errOf(loop.AdoptListener(nl, loop.ListenConfig{})), errors.ErrUnsupported)
	assert.ErrorIs(t, errOf(loop.Adopt(plainDial(t, nl.Addr()), nil, loop.ConnConfig{})), errors.ErrUnsupported)
}

// A streamOverUDP has the addresses of a protocol that makes a stream of datagrams.
type streamOverUDP struct{ net.Conn }

func (streamOverUDP) LocalAddr() net.Addr { return new(net.UDPAddr) }

func TestAStreamThatIsBuiltOnUDPCanBeAdopted(t *testing.T) {
	r := newRig(t)
	nc, peer := net.Pipe()
	defer peer.Close()
	c, err := loop.Adopt(streamOverUDP{nc}, r.Track(conformance.Echoing()), loop.ConnConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	roundTrip(t, peer, "in order")
}
