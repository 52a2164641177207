package testkit_test

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/sim/tape"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// Each bug hides from the one fixed order, as it would from an ordinary test.
func TestPlantedBugsAreFoundShrunkAndReplayed(t *testing.T) {
	for name, bug := range map[string]struct {
		program   func(t testing.TB, s *testkit.Sim, fixed bool)
		cfg       testkit.Config
		symptom   string
		cause     string // in the trace
		accidents int    // the most choices, other than the plainest, that the shrunk tape may have
	}{
		"lost update":    {lostUpdate, testkit.Config{}, "a deposit was lost", "task from planted_test.go", 4},
		"timeout race":   {timeoutRace, testkit.Config{TimeSlip: time.Second}, "another request's reply", "moves on while work", 2},
		"whole frames":   {wholeFrames, testkit.Config{}, "a frame was torn", " B\n", 1},
		"applied twice":  {appliedTwice, testkit.Config{Network: testkit.Network{Loss: 0.1}}, "charged twice", "datagram lost", 1},
		"leaked promise": {leakedPromise, testkit.Config{Network: testkit.Network{Reset: 0.1}}, "promise made at planted_test.go", "broken", 2},
	} {
		t.Run(name, func(t *testing.T) {
			buggy := func(t testing.TB, s *testkit.Sim) { bug.program(t, s, false) }
			fixed := func(t testing.TB, s *testkit.Sim) { bug.program(t, s, true) }
			buggy(t, testkit.New(t))

			found := testkit.Find(t, bug.cfg, buggy)
			require.NotNil(t, found)
			t.Logf("run %d, tape %s\n%s", found.Run, found.Tape, found)
			assert.False(t, found.Unrepeatable)
			assert.Contains(t, found.Log, bug.symptom)
			assert.Contains(t, found.Trace.String(), bug.cause)
			assert.LessOrEqual(t, accidents(t, found.Tape), bug.accidents)

			replay := bug.cfg
			replay.Tape, replay.Seed = found.Tape, 99
			again := testkit.Find(t, replay, buggy)
			require.NotNil(t, again)
			assert.Equal(t, found.Trace, again.Trace)

			testkit.Explore(t, replay, fixed)
			testkit.Explore(t, bug.cfg, fixed)
		})
	}
}

func accidents(t *testing.T, text string) (n int) {
	values, err := tape.Parse(text)
	require.NoError(t, err)
	for _, v := range slices.Concat(values.Lanes...) {
		n += min(v, 1)
	}
	return n
}

// lostUpdate reads a balance on one loop, and writes it back from another.
func lostUpdate(t testing.TB, s *testkit.Sim, fixed bool) {
	bank, balance := s.Loop("bank"), 0
	deposit := func(teller *loop.Loop) {
		if fixed {
			require.NoError(t, bank.Execute(func() { balance++ }))
			return
		}
		read := executor.Submit(bank, func() (int, error) { return balance, nil })
		read.On(teller).OnComplete(func(seen int, _ error) { require.NoError(t, bank.Execute(func() { balance = seen + 1 })) })
	}
	early, late := s.Loop("early"), s.Loop("late")
	require.NoError(t, early.Execute(func() { deposit(early) }))
	for range 6 {
		require.NoError(t, late.Execute(func() {}))
	}
	require.NoError(t, late.Execute(func() { deposit(late) }))
	s.RunUntilIdle()
	require.Equal(t, 2, balance, "a deposit was lost")
}

// timeoutRace forgets a request that timed out, and so gives its late reply to the next.
func timeoutRace(t testing.TB, s *testkit.Sim, fixed bool) {
	listen(t, s, "server", echo())
	client := s.Loop("client")
	var waiting []*promise.Promise[string]
	c, err := dial(s, client, "server:80", &loop.Handler{OnData: loop.Lines(64, func(_ *loop.Conn, reply []byte) {
		for !fixed && len(waiting) > 0 && waiting[0].Future().IsDone() {
			waiting = waiting[1:]
		}
		if len(waiting) > 0 {
			waiting[0].Resolve(string(reply))
			waiting = waiting[1:]
		}
	})})
	require.NoError(t, err)
	for _, request := range []string{"first", "second"} {
		p := promise.New[string](client)
		waiting = append(waiting, p)
		write(t, c, request+"\n")
		if reply, err := testkit.Await(s, scheduled.Timeout(client, p.Future(), time.Second)); err == nil {
			require.Equal(t, request, reply, "another request's reply")
		}
	}
}

// wholeFrames takes whatever one read brings for whole lines.
func wholeFrames(t testing.TB, s *testkit.Sim, fixed bool) {
	var frames []string
	h := &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		frames = append(frames, strings.Fields(string(in))...)
		return len(in)
	}}
	if fixed {
		h.OnData = loop.Lines(64, func(_ *loop.Conn, line []byte) { frames = append(frames, string(line)) })
	}
	c, _ := connect(t, s, h)
	write(t, c, "alpha\nbeta\n")
	s.RunUntilIdle()
	require.Equal(t, []string{"alpha", "beta"}, frames, "a frame was torn")
}

// appliedTwice retries a request whose reply was lost, to a server that does not know it again.
func appliedTwice(t testing.TB, s *testkit.Sim, fixed bool) {
	charges, seen := 0, map[string]bool{}
	_, err := s.Loop("shop").ListenPacket("udp", ":9", &loop.PacketHandler{OnPacket: func(c *loop.PacketConn, id []byte, from netip.AddrPort) {
		if !fixed || !seen[string(id)] {
			charges, seen[string(id)] = charges+1, true
		}
		_, _ = c.WriteTo(id, from)
	}}, loop.PacketConfig{})
	require.NoError(t, err)

	client := s.Loop("client")
	var reply *promise.Promise[bool]
	h := &loop.PacketHandler{OnPacket: func(*loop.PacketConn, []byte, netip.AddrPort) { reply.Resolve(true) }}
	c, err := testkit.Await(s, client.DialPacket(context.Background(), "udp", "shop:9", h, loop.PacketConfig{}))
	require.NoError(t, err)
	_, err = testkit.Await(s, scheduled.Retry(client, scheduled.RetryConfig{Attempts: 20, Jitter: 0.5}, func(int) *promise.Future[bool] {
		reply = promise.New[bool](client)
		_, _ = c.Write([]byte("order 17"))
		return scheduled.Timeout(client, reply.Future(), time.Second)
	}))
	require.NoError(t, err)
	require.Equal(t, 1, charges, "charged twice")
}

// leakedPromise does not fail a request when its connection breaks.
func leakedPromise(t testing.TB, s *testkit.Sim, fixed bool) {
	listen(t, s, "server", echo())
	client := s.Loop("client")
	reply := promise.New[string](client)
	h := &loop.Handler{OnData: loop.Lines(64, func(_ *loop.Conn, line []byte) { reply.Resolve(string(line)) })}
	if fixed {
		h.OnClose = func(_ *loop.Conn, err error) { reply.Reject(errors.Join(errors.New("closed"), err)) }
	}
	c, err := dial(s, client, "server:80", h)
	require.NoError(t, err)
	write(t, c, "ping\n")
	s.RunUntilIdle()
}
