package loop_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

func plainListen(t *testing.T, network string) net.Listener {
	nl, err := net.Listen(network, conformance.RealTime(t, network).Address(nil))
	require.NoError(t, err)
	return nl
}

// adopted returns a connection that is not registered yet, and its peer.
func adopted(r *rig, network string, e *end) (*loop.Conn, net.Conn) {
	nl := plainListen(r.T, network)
	defer nl.Close()
	peer := plainDial(r.T, nl.Addr())
	nc, err := nl.Accept()
	require.NoError(r.T, err)
	c, err := loop.Adopt(nc, r.Track(e), e.Config)
	require.NoError(r.T, err)
	return c, peer
}

// Guarantees C1, C4, P5.
func TestAnAdoptedConnectionWaitsForItsRegistration(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		t.Run(network, func(t *testing.T) {
			r, server := newRig(t), conformance.Echoing()
			c, peer := adopted(r, network, server)
			assert.Nil(t, c.Loop())
			assert.ErrorContains(t, conformance.Failure(r, c.MoveTo(r.Home)), "not registered")
			r.Write(c, "early, ")
			say(t, peer, "echo")
			flushed, onHome := c.Flush(), make(chan bool, 1)
			flushed.OnComplete(func(struct{}, error) { onHome <- r.Home.InLoop() })

			registered := r.Home.Register(c)
			assert.False(t, registered.Cancel())
			conformance.Must(r, registered)
			assert.Equal(t, []string{"open"}, server.Events())
			assert.True(t, soon(t, onHome))
			hear(t, peer, "early, echo")
			require.NoError(t, peer.Close())
			assert.NoError(t, r.Closed(server))
		})
	}
}

// Guarantee C3.
func TestAHijackedConnectionKeepsWhatHTTPHadRead(t *testing.T) {
	r, server := newRig(t), conformance.Echoing()
	handler := r.Track(server)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		nc, rw, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		buffered, _ := rw.Peek(rw.Reader.Buffered())
		assert.NotEmpty(t, buffered)
		if c, err := loop.AdoptBuffered(nc, buffered, handler, loop.ConnConfig{}); assert.NoError(t, err) {
			clear(buffered)
			r.Home.Register(c)
		}
	}))
	defer web.Close()
	peer := plainDial(t, web.Listener.Addr())
	say(t, peer, "GET / HTTP/1.1\r\nHost: eddy.test\r\n\r\nsent with the request")
	hear(t, peer, "sent with the request")
	roundTrip(t, peer, "and afterwards")
}

func TestAConnectionWithNoDescriptorCanBeAdopted(t *testing.T) {
	r := newRig(t)
	nc, peer := net.Pipe()
	defer peer.Close()
	c, err := loop.Adopt(nc, r.Track(conformance.Echoing()), loop.ConnConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	roundTrip(t, peer, "piped")
}

// Guarantee C1.
func TestAFailedRegistrationClosesTheChannel(t *testing.T) {
	r, server := newRig(t), new(end)
	c, peer := adopted(r, "tcp", server)
	heard := make(chan error, 1)
	c.Closed().OnComplete(func(_ struct{}, err error) { heard <- err })
	conformance.Must(r, r.Home.ShutdownNow())
	assert.ErrorIs(t, conformance.Failure(r, r.Home.Register(c)), executor.ErrShutdown)
	assert.ErrorIs(t, soon(t, heard), executor.ErrShutdown)
	err := errOf(peer.Read(make([]byte, 1)))
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.ErrorIs(t, conformance.Failure(r, r.Away.Register(c)), net.ErrClosed)
	assert.Empty(t, server.Events())
}

// Guarantee C6.
func TestClosingAConnectionThatWasNeverRegisteredOwnsUpToLostBytes(t *testing.T) {
	r := newRig(t)
	c, peer := adopted(r, "tcp", new(end))
	assert.NoError(t, c.Close())
	assert.ErrorIs(t, errOf(peer.Read(make([]byte, 1))), io.EOF)

	c, _ = adopted(r, "tcp", new(end))
	r.Write(c, "lost")
	flushed := c.Flush()
	assert.ErrorContains(t, c.Close(), "4 bytes unsent")
	assert.ErrorContains(t, conformance.Failure(r, flushed), "never registered")
}

// Guarantees C1, S7.
func TestAnAdoptedListenerServesItsBacklogUnlessTheLoopIsShuttingDown(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		t.Run(network, func(t *testing.T) {
			r := newRig(t)
			adopt := func() *loop.Listener {
				ln, err := loop.AdoptListener(plainListen(t, network), loop.ListenConfig{Handler: echoHandler})
				require.NoError(t, err)
				return ln
			}
			ln, late := adopt(), adopt()
			early := plainDial(t, ln.Addr())
			conformance.Must(r, r.Home.Register(ln))
			roundTrip(t, early, "from the backlog")
			require.NoError(t, ln.Close())

			r.Home.ShutdownGracefully(conformance.Patience, conformance.Patience)
			assert.ErrorIs(t, conformance.Failure(r, r.Home.Register(late)), executor.ErrShutdown)
			for _, closed := range []*loop.Listener{ln, late} {
				assert.Error(t, errOf(net.Dial(network, closed.Addr().String())))
			}
		})
	}
}

// Guarantees C6, C7.
func TestAPipeIsServedAsTwoConnections(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		out, in, err := os.Pipe()
		require.NoError(t, err)
		serve := func(f *os.File, e *end) *promise.Future[struct{}] {
			c, err := loop.AdoptFile(f, r.Track(e), loop.ConnConfig{})
			require.NoError(t, err)
			return r.Home.Register(c)
		}
		reader, writer := new(end), new(end)
		conformance.Must(r, promise.All(nil, serve(out, reader), serve(in, writer)))
		text := conformance.Noise(300 << 10)
		r.Write(writer.Conn(), text)
		require.NoError(t, writer.Conn().CloseWrite())
		r.Got(reader, text)
		assert.NoError(t, r.Closed(reader))
		assert.NoError(t, r.Closed(writer))
	})
}
