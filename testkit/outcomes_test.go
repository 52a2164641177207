package testkit_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// A stage is two loops with a connection between them, real or simulated, and the order of what happens on them.
type stage struct {
	server, client *loop.Loop
	dawdle         func()

	mu   sync.Mutex
	log  []string
	left int
	over chan struct{}
}

func (st *stage) note(what string) {
	st.mu.Lock()
	st.log = append(st.log, what)
	st.left--
	if st.left == 0 {
		close(st.over)
	}
	st.mu.Unlock()
	st.dawdle()
}

func (st *stage) noter(what string) func() { return func() { st.note(what) } }

// A play is what the server does with a request. The client notes the reply, and answers it, which the server notes.
type play struct {
	notes int
	serve func(st *stage, c *loop.Conn)
	rare  string // an outcome that needs a switch of the tape
}

func reply(c *loop.Conn) { _, _ = c.WriteString("r") }

var plays = map[string]play{
	"a task of the next turn": {3, func(st *stage, c *loop.Conn) {
		_ = st.server.AfterTurn(func() { reply(c); _ = st.server.Execute(st.noter("task")) })
	}, "reply answer task"},
	"a timer": {3, func(st *stage, c *loop.Conn) {
		_ = st.server.Execute(func() { reply(c); _, _ = st.server.Schedule(0, st.noter("timer")) })
	}, "reply answer timer"},
	"two tasks of one turn": {4, func(st *stage, c *loop.Conn) {
		reply(c)
		_, _ = st.server.Execute(st.noter("first")), st.server.Execute(st.noter("second"))
	}, "first reply second answer"},
	"the end of a turn among tasks": {5, func(st *stage, c *loop.Conn) {
		reply(c)
		_, _, _ = st.server.AfterTurn(st.noter("end")), st.server.Execute(st.noter("first")), st.server.Execute(st.noter("second"))
	}, "first end second reply answer"},
	"a flush's listener": {3, func(st *stage, c *loop.Conn) {
		reply(c)
		c.Flush().OnComplete(func(struct{}, error) { st.note("flushed") })
	}, "reply flushed answer"},
	"a function's last act": {3, func(st *stage, c *loop.Conn) {
		f := executor.Go(context.Background(), st.server, func(context.Context) (int, error) {
			reply(c)
			st.dawdle()
			return 0, nil
		})
		f.OnComplete(func(int, error) { st.note("returned") })
	}, "reply answer returned"},
}

func (st *stage) begin(t testing.TB, p play) {
	st.left, st.over = p.notes, make(chan struct{})
	ln, err := st.server.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		if in[0] == 'q' {
			p.serve(st, c)
		} else {
			st.note("answer")
		}
		return 1
	}}, loop.ConnConfig{})
	require.NoError(t, err)
	st.client.Dial(t.Context(), "tcp", ln.Addr().String(), &loop.Handler{
		OnOpen: func(c *loop.Conn) { _, _ = c.WriteString("q") },
		OnData: func(c *loop.Conn, in []byte) int {
			st.note("reply")
			_, _ = c.WriteString("a")
			return len(in)
		},
	}, loop.ConnConfig{})
}

func playForReal(t *testing.T, p play, seed uint64) string {
	var mu sync.Mutex
	rng := rand.New(rand.NewPCG(seed, 0))
	st := &stage{dawdle: func() { // for longer than a turn's budget, or not at all
		mu.Lock()
		d := []time.Duration{0, 0, 200 * time.Microsecond, 3 * time.Millisecond}[rng.IntN(4)]
		mu.Unlock()
		time.Sleep(d)
	}}
	for _, l := range []**loop.Loop{&st.server, &st.client} {
		var err error
		*l, err = loop.New(loop.Config{})
		require.NoError(t, err)
		defer func() { _, _ = (*l).ShutdownNow().Await(t.Context()) }()
	}
	st.begin(t, p)
	<-st.over
	return strings.Join(st.log, " ")
}

// Guarantee D3.
func TestEveryOrderOfRealLoopsIsOneThatASearchTries(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes thousands of runs")
	}
	for name, p := range plays {
		t.Run(name, func(t *testing.T) {
			simulated := outcomes(t, testkit.Config{Runs: 1500}, func(t testing.TB, s *testkit.Sim) string {
				st := &stage{server: s.Loop("host"), client: s.Loop("host"), dawdle: func() {}}
				st.begin(t, p)
				s.RunUntilIdle()
				return strings.Join(st.log, " ")
			})
			actual := map[string]bool{}
			for seed := range uint64(30) {
				actual[playForReal(t, p, seed)] = true
			}
			t.Logf("%d real orders, %d simulated", len(actual), len(simulated))
			assert.Subset(t, simulated, slices.Collect(maps.Keys(actual)))
			assert.Contains(t, simulated, p.rare)
		})
	}
}
