package group_test

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

func loopsNamed(t *testing.T, name string, n int) *group.Loops {
	g, err := group.NewLoops(n, loop.Config{Executor: executor.Config{Name: name}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Shutdown(context.Background())) })
	return g
}

// naming answers each read with the name of the connection's loop.
var naming = &loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
	_, _ = c.WriteString(c.Loop().Name())
	return len(in)
}}

func startServer(t *testing.T, s group.Server) *group.Listener {
	if s.ReusePort && (runtime.GOOS != "linux" || s.Workers.Stats().Backend == "") {
		t.Skip("this needs a kernel that spreads the connections")
	}
	s.Handler = naming
	ln, err := s.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return ln
}

func clientOf(t *testing.T, to net.Addr) net.Conn {
	nc, err := net.Dial("tcp", to.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = nc.Close() })
	require.NoError(t, nc.SetDeadline(time.Now().Add(conformance.Patience)))
	return nc
}

func servedBy(t *testing.T, nc net.Conn) string {
	_, err := io.WriteString(nc, "?")
	require.NoError(t, err)
	name := make([]byte, len("w-0"))
	_, err = io.ReadFull(nc, name)
	require.NoError(t, err)
	return string(name)
}

// visit makes n connections in turn, and returns the names of their loops.
func visit(t *testing.T, ln *group.Listener, n int) (names []string) {
	for range n {
		nc := clientOf(t, ln.Addr())
		names = append(names, servedBy(t, nc))
		require.NoError(t, nc.Close())
	}
	return names
}

func acceptsOf(g *group.Loops) (counts []uint64) {
	for _, l := range g.All() {
		counts = append(counts, l.Stats().Accepted)
	}
	return counts
}

func assertRefuses(t *testing.T, addr net.Addr) {
	t.Helper()
	_, err := net.Dial("tcp", addr.String())
	assert.Error(t, err)
}

func TestOneLoopAcceptsAndServes(t *testing.T) {
	workers := loopsNamed(t, "w", 1)
	assert.Equal(t, []string{"w-0", "w-0"}, visit(t, startServer(t, group.Server{Workers: workers}), 2))
	assert.Equal(t, []uint64{2}, acceptsOf(workers))
}

// Guarantee G3.
func TestOneLoopAcceptsAndTheWorkersServeInTurn(t *testing.T) {
	inTurn := []string{"w-0", "w-1", "w-2", "w-0"}
	workers := loopsNamed(t, "w", 3)
	assert.Equal(t, inTurn, visit(t, startServer(t, group.Server{Workers: workers}), 4))
	assert.Equal(t, []uint64{4, 0, 0}, acceptsOf(workers))

	boss, workers := loopsNamed(t, "b", 1), loopsNamed(t, "w", 3)
	assert.Equal(t, inTurn, visit(t, startServer(t, group.Server{Boss: boss, Workers: workers}), 4))
	assert.Equal(t, []uint64{4}, acceptsOf(boss))
	assert.Zero(t, workers.Stats().Accepted)
}

func TestSeveralBossesTakeOneListenerEach(t *testing.T) {
	s := group.Server{Boss: loopsNamed(t, "b", 2), Workers: loopsNamed(t, "w", 1)}
	visit(t, startServer(t, s), 3)
	visit(t, startServer(t, s), 1)
	assert.Equal(t, []uint64{3, 1}, acceptsOf(s.Boss))
}

// The kernel picks a listener by a hash, so one of two is left out of 40 connections once in 2³⁹ runs.
func TestWithReusePortEveryBossAccepts(t *testing.T) {
	s := group.Server{Boss: loopsNamed(t, "b", 2), Workers: loopsNamed(t, "w", 2), ReusePort: true}
	ln := startServer(t, s)
	assert.Equal(t, []string{"w-0", "w-1", "w-0", "w-1"}, visit(t, ln, 40)[:4])
	assert.NotContains(t, acceptsOf(s.Boss), uint64(0))
	require.NoError(t, ln.Close())
	assertRefuses(t, ln.Addr())
}

func TestWithReusePortAndNoBossAConnectionStaysWhereItWasAccepted(t *testing.T) {
	workers := loopsNamed(t, "w", 2)
	ln := startServer(t, group.Server{Workers: workers, ReusePort: true})
	served := map[string]uint64{}
	for range 40 {
		served[visit(t, ln, 1)[0]]++
		require.Equal(t, []uint64{served["w-0"], served["w-1"]}, acceptsOf(workers))
	}
	assert.Len(t, served, 2)
}

func TestClosingAServerFreesItsAddressAndKeepsItsConnections(t *testing.T) {
	s := group.Server{Workers: loopsNamed(t, "w", 1)}
	ln := startServer(t, s)
	nc := clientOf(t, ln.Addr())
	servedBy(t, nc)
	_, err := s.Listen("tcp", ln.Addr().String())
	assert.ErrorAs(t, err, new(*net.OpError))

	require.NoError(t, ln.Close())
	assertRefuses(t, ln.Addr())
	assert.ErrorIs(t, ln.Close(), net.ErrClosed)
	assert.Equal(t, "w-0", servedBy(t, nc))
}

// Guarantee S7.
func TestAServerStopsAcceptingWhenEitherGroupBeginsToShutDown(t *testing.T) {
	for _, which := range []int{0, 1} {
		s := group.Server{Boss: loopsNamed(t, "b", 1), Workers: loopsNamed(t, "w", 1)}
		ln := startServer(t, s)
		nc := clientOf(t, ln.Addr())
		servedBy(t, nc)
		[]*group.Loops{s.Boss, s.Workers}[which].ShutdownGracefully(time.Hour, time.Hour)
		assertRefuses(t, ln.Addr())
		assert.Equal(t, "w-0", servedBy(t, nc))
		_, err := s.Listen("tcp", "127.0.0.1:0")
		assert.ErrorIs(t, err, executor.ErrShutdown)
		assert.NoError(t, ln.Close())
	}
}

// Guarantees S6, S7.
func TestAGroupSaysGoodbyeOnEveryMembersConnections(t *testing.T) {
	workers := loopsNamed(t, "w", 2)
	handler := &loop.Handler{OnData: naming.OnData, OnShutdown: func(c *loop.Conn) { _, _ = c.WriteString("bye") }}
	ln, err := group.Server{Workers: workers, Handler: handler, Conn: loop.ConnConfig{Linger: time.Millisecond}}.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	clients := []net.Conn{clientOf(t, ln.Addr()), clientOf(t, ln.Addr())}
	assert.NotEqual(t, servedBy(t, clients[0]), servedBy(t, clients[1]))
	report, err := workers.ShutdownGracefully(0, time.Hour).Await(t.Context())
	assert.Zero(t, report, err)
	for _, nc := range clients {
		rest, err := io.ReadAll(nc)
		assert.NoError(t, err)
		assert.Equal(t, "bye", string(rest))
	}
}

func TestABadServerOrLoopConfigIsNamed(t *testing.T) {
	_, noWorkers := group.Server{}.Listen("tcp", "127.0.0.1:0")
	assert.ErrorContains(t, noWorkers, "Workers is nil")
	_, badConn := group.Server{Workers: loopsNamed(t, "w", 1), Conn: loop.ConnConfig{Linger: -1}}.Listen("tcp", "127.0.0.1:0")
	assert.ErrorContains(t, badConn, "Linger")
	_, badLoop := group.NewLoops(2, loop.Config{IORatio: 101})
	assert.ErrorContains(t, badLoop, "IORatio")
}

// Guarantees C1, G3.
func TestDialAndRegisterGoToTheNextMember(t *testing.T) {
	g, ln := loopsNamed(t, "c", 2), startServer(t, group.Server{Workers: loopsNamed(t, "w", 1)})
	dialed, err := g.Dial(t.Context(), "tcp", ln.Addr().String(), nil, loop.ConnConfig{}).Await(t.Context())
	require.NoError(t, err)
	assert.Same(t, g.At(0), dialed.Loop())

	adopted, err := loop.Adopt(clientOf(t, ln.Addr()), nil, loop.ConnConfig{})
	require.NoError(t, err)
	_, err = g.Register(adopted).Await(t.Context())
	require.NoError(t, err)
	assert.Same(t, g.At(1), adopted.Loop())
	_, err = g.Register(adopted).Await(t.Context())
	assert.ErrorIs(t, err, loop.ErrRegistered)
	assert.Equal(t, 2, g.Stats().Channels)
}

// Guarantees C11, C12.
func TestTuningReachesEveryMemberAndStatsAreSummed(t *testing.T) {
	g := loopsNamed(t, "w", 2)
	ln := startServer(t, group.Server{Workers: g})
	clients := []net.Conn{clientOf(t, ln.Addr()), clientOf(t, ln.Addr())}
	assert.NoError(t, g.SetIORatio(100))
	assert.ErrorContains(t, g.SetIORatio(0), "IORatio 0")
	_, err := g.RebuildPollers().Await(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"w-0", "w-1"}, []string{servedBy(t, clients[0]), servedBy(t, clients[1])})

	require.NoError(t, errors.Join(clients[0].Close(), clients[1].Close(), g.At(0).Shutdown(t.Context())))
	_, err = g.RebuildPollers().Await(t.Context())
	assert.ErrorIs(t, err, executor.ErrShutdown)
	require.NoError(t, g.Shutdown(t.Context()))
	s := g.Stats()
	want := loop.Stats{Stats: s.Stats, Backend: g.At(0).Stats().Backend, Accepted: 2, BytesRead: 2, BytesWritten: 6, Opened: 2, Closed: loop.Closes{Clean: 2}}
	if want.Backend != "" {
		want.Rebuilds = 3 // the member that was left was rebuilt again
	}
	assert.Equal(t, want, s)
}

func TestALoopsParentIsItsGroupOfLoops(t *testing.T) {
	g := loopsNamed(t, "member", 2)
	for _, l := range g.All() {
		assert.Same(t, g, l.Parent())
	}
}
