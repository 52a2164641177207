package group_test

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// A perChannelRig is a group under test, and loops outside it for its peers.
type perChannelRig struct {
	*conformance.Rig
	g *group.PerChannel
}

func newPerChannelRig(t *testing.T, limit int, cfg loop.Config) perChannelRig {
	g, err := group.NewPerChannel(limit, cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		if !g.Terminated().IsDone() {
			assert.NoError(t, g.Shutdown(context.Background()))
		}
	})
	return perChannelRig{conformance.NewRig(t, conformance.RealTime(t, "local")), g}
}

// register gives the group one end of a pipe.
func (r perChannelRig) register(h *loop.Handler) (*loop.Conn, *promise.Future[struct{}]) {
	ours, _ := net.Pipe()
	c, err := loop.Adopt(ours, h, loop.ConnConfig{})
	require.NoError(r.T, err)
	return c, r.g.Register(c)
}

func (r perChannelRig) listen(h *loop.Handler, cfg loop.ConnConfig) *loop.Listener {
	ln, err := r.g.Listen("local", "", h, cfg)
	require.NoError(r.T, err)
	return ln
}

// send dials ln from outside the group, and writes text.
func (r perChannelRig) send(ln *loop.Listener, text string) *conformance.End {
	e := &conformance.End{Script: loop.Handler{OnOpen: func(c *loop.Conn) { r.Write(c, text) }}}
	conformance.Must(r.Rig, r.Dial(r.T.Context(), ln.Addr(), e))
	return e
}

func TestPerChannelLetsACallbackBlockWithoutHoldingUpAnotherChannel(t *testing.T) {
	r := newPerChannelRig(t, 0, loop.Config{})
	const n = 5
	var inside sync.WaitGroup
	inside.Add(n)
	ln := r.listen(&loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		inside.Done()
		inside.Wait() // until every connection is here
		return conformance.Echo(c, in)
	}}, loop.ConnConfig{})
	var clients []*conformance.End
	for range n {
		clients = append(clients, r.send(ln, "x"))
	}
	for _, e := range clients {
		r.Got(e, "x")
	}
	assert.Equal(t, n, r.g.Len())
}

func TestPerChannelGivesConcurrentCallersALoopEachUpToTheLimit(t *testing.T) {
	r := newPerChannelRig(t, 4, loop.Config{})
	conns, registered := make([]*loop.Conn, 10), make([]*promise.Future[struct{}], 10)
	var wg sync.WaitGroup
	for i := range conns {
		wg.Go(func() { conns[i], registered[i] = r.register(nil) })
	}
	wg.Wait()
	channels := map[*loop.Loop]int{}
	for i, c := range conns {
		if err := conformance.Failure(r.Rig, registered[i]); err != nil {
			assert.ErrorIs(t, err, group.ErrTooManyChannels)
			assert.ErrorContains(t, err, "the limit is 4")
			assert.Equal(t, err, conformance.Failure(r.Rig, c.Closed())) // Guarantee C1.
		} else {
			channels[c.Loop()]++
			assert.Equal(t, 1, channels[c.Loop()])
		}
	}
	assert.Len(t, channels, 4)
}

func TestPerChannelHasALoopFreeAgainByOnClose(t *testing.T) {
	r := newPerChannelRig(t, 1, loop.Config{})
	ln := r.Listen(new(conformance.End))
	redialed := promise.New[*promise.Future[*loop.Conn]](nil)
	first, registered := r.register(&loop.Handler{OnClose: func(*loop.Conn, error) {
		redialed.Resolve(r.g.Dial(t.Context(), "local", ln.Addr().String(), nil, loop.ConnConfig{}))
	}})
	conformance.Must(r.Rig, registered)
	refused := r.g.Dial(t.Context(), "local", ln.Addr().String(), nil, loop.ConnConfig{})
	assert.ErrorIs(t, conformance.Failure(r.Rig, refused), group.ErrTooManyChannels)

	require.NoError(t, first.Close())
	second := conformance.Must(r.Rig, conformance.Must(r.Rig, redialed.Future()))
	assert.Same(t, first.Loop(), second.Loop())
}

// Guarantee C1.
func TestPerChannelLosesNoLoopToAChannelThatNeverOpens(t *testing.T) {
	r := newPerChannelRig(t, 1, loop.Config{})
	assert.ErrorContains(t, conformance.Failure(r.Rig, r.g.Register(nil)), "nil")
	assert.ErrorContains(t, conformance.Failure(r.Rig, r.g.Register((*loop.Conn)(nil))), "nil")
	assert.ErrorContains(t, conformance.Failure(r.Rig, r.g.Dial(t.Context(), "local", "nobody", nil, loop.ConnConfig{})), "refused")

	c, registered := r.register(nil)
	conformance.Must(r.Rig, registered)
	assert.ErrorIs(t, conformance.Failure(r.Rig, r.g.Register(c)), loop.ErrRegistered)
	assert.NoError(t, c.Close(), "the second attempt closed it")
}

func TestPerChannelGetsALoopBackFromAFailedHandshake(t *testing.T) {
	r := newPerChannelRig(t, 1, loop.Config{})
	failed := promise.New[*loop.Loop](nil)
	ln := r.listen(&loop.Handler{OnHandshakeError: func(c *loop.Conn, _ error) { failed.Resolve(c.Loop()) }},
		loop.ConnConfig{TLS: &tls.Config{Certificates: make([]tls.Certificate, 1)}})
	r.send(ln, "this is no handshake")
	l := conformance.Must(r.Rig, failed.Future())
	r.Until("the loop to be reused", func() bool {
		c, _ := r.register(nil)
		return c.Loop() == l
	})
}

func TestPerChannelResetsConnectionsAtTheLimitAndLogsThatOnce(t *testing.T) {
	var log strings.Builder // the listener's loop writes it before each reset
	r := newPerChannelRig(t, 1, loop.Config{Executor: executor.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}})
	ln := r.listen(&loop.Handler{OnData: conformance.Echo}, loop.ConnConfig{})
	first := r.send(ln, "first")
	r.Got(first, "first")
	for range 3 {
		assert.ErrorContains(t, r.Closed(r.send(ln, "one too many")), "reset")
	}
	assert.Equal(t, 1, strings.Count(log.String(), "the limit is 1"))

	require.NoError(t, first.Conn().CloseWrite())
	require.NoError(t, r.Closed(first))
	r.Until("a connection to be served", func() bool {
		e := r.send(ln, "next")
		r.Until("an answer", func() bool { return e.Len() > 0 || e.Count("close") > 0 })
		return e.Data() == "next"
	})
	assert.Equal(t, 1, r.g.Len())
}

func TestPerChannelServesAListenerOfAnyKind(t *testing.T) {
	r := newPerChannelRig(t, 0, loop.Config{})
	r.Network = "tcp"
	nl, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ln, err := r.g.Serve(struct{ net.Listener }{nl}, &loop.Handler{OnData: conformance.Echo}, loop.ConnConfig{})
	require.NoError(t, err)
	r.Got(r.send(ln, "one"), "one")
	r.Got(r.send(ln, "two"), "two")
	assert.Equal(t, 2, r.g.Len())
}

func TestPerChannelReplacesALoopThatWasShutDownAlone(t *testing.T) {
	r := newPerChannelRig(t, 1, loop.Config{})
	first, _ := r.register(nil)
	require.NoError(t, first.Loop().Shutdown(t.Context()))
	second, registered := r.register(nil)
	conformance.Must(r.Rig, registered)
	assert.NotSame(t, first.Loop(), second.Loop())
}

// Guarantees S1, S6, S7.
func TestPerChannelShutsDownAllItsLoopsAndTakesNoMoreChannels(t *testing.T) {
	r := newPerChannelRig(t, 0, loop.Config{})
	assert.Error(t, conformance.Failure(r.Rig, r.g.ShutdownGracefully(-1, 0)))
	ln := r.listen(&loop.Handler{OnData: conformance.Echo}, loop.ConnConfig{})
	clients := []*conformance.End{r.send(ln, "a"), r.send(ln, "a")}
	for _, e := range clients {
		r.Got(e, "a")
	}

	terminated := r.g.ShutdownGracefully(time.Hour, time.Hour)
	assert.False(t, terminated.Cancel())
	conformance.Must(r.Rig, ln.Closed())
	late, registered := r.register(nil)
	assert.ErrorIs(t, conformance.Failure(r.Rig, registered), executor.ErrShutdown)
	assert.ErrorIs(t, conformance.Failure(r.Rig, late.Closed()), executor.ErrShutdown)
	_, err := r.g.Listen("local", "", nil, loop.ConnConfig{})
	assert.ErrorIs(t, err, executor.ErrShutdown)
	r.Write(clients[0].Conn(), "b")
	r.Got(clients[0], "ab")

	r.g.ShutdownNow()
	assert.Equal(t, 2, conformance.CutShort(r.Rig, terminated).AbortedChannels)
}

func TestPerChannelRefusesABadConfiguration(t *testing.T) {
	_, err := group.NewPerChannel(-1, loop.Config{})
	assert.ErrorContains(t, err, "limit -1 is negative")
	_, err = group.NewPerChannel(0, loop.Config{IORatio: 101})
	assert.ErrorContains(t, err, "IORatio 101")
}
