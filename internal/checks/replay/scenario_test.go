package replay

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// A scenario does random things to some connections, and logs all that a program could observe.
type scenario struct {
	sim   *testkit.Sim
	rng   *rand.Rand
	loops []*loop.Loop
	conns []*loop.Conn
	ids   loop.Key[int]
	log   strings.Builder
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

// play returns the log of one run, followed by its steps.
func play(t *testing.T, seed uint64) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	sc := &scenario{rng: rng, sim: testkit.NewWith(t, testkit.Config{
		Seed: seed, Strategy: pick(rng, testkit.Uniform, testkit.Priority), TimeSlip: pick(rng, 0, 0, 5*time.Millisecond),
		Network: testkit.Network{Latency: pick(rng, 0, time.Millisecond), Buffer: pick(rng, 0, 256), Reset: pick(rng, 0, 0, 0.02)},
	})}
	cfg := loop.Config{Executor: executor.Config{OnPanic: func(err error) { sc.note("reported %v", err) }}}
	servers := sc.sim.LoopsWith("server", 2, cfg)
	sc.loops = []*loop.Loop{servers.At(0), servers.At(1), sc.sim.LoopWith("client", cfg)}

	accepted, dialed := sc.config(), sc.config()
	if seed%10 == 9 {
		accepted.TLS, dialed.TLS = secure(t, seed)
	}
	_, err := sc.loops[0].ListenWith("tcp", ":80", loop.ListenConfig{Handler: sc.handler(), Conn: accepted, Worker: servers.Next})
	require.NoError(t, err)

	const rounds = 40
	shutdownAt := rng.IntN(2 * rounds)
	for round := range rounds {
		if round == 0 || rng.IntN(8) == 0 {
			follow(sc, "dial", sc.loops[2].Dial(context.Background(), "tcp", "server:80", sc.handler(), dialed))
		}
		if round == shutdownAt {
			quiet := pick(rng, 0, 10*time.Millisecond)
			pick[executor.Service](rng, servers, sc.loops[1], sc.loops[2]).ShutdownGracefully(quiet, pick(rng, quiet, 50*time.Millisecond, time.Minute))
		}
		if len(sc.conns) > 0 {
			sc.act(pick(rng, sc.conns...))
		}
		sc.pass()
	}
	sc.sim.Advance(2 * time.Second)
	for _, s := range []executor.Service{sc.loops[2], servers} {
		report, err := testkit.Await(sc.sim, s.ShutdownGracefully(0, time.Minute))
		if errors.Is(err, executor.ErrCutShort) { // the report says as much
			err = nil
		}
		sc.note("terminated %+v %v", report, err)
	}
	for _, e := range sc.sim.Trace() {
		fmt.Fprintln(&sc.log, e.Step, e.At, e.Track, e.What)
	}
	return sc.log.String()
}

func (sc *scenario) pass() {
	if sc.rng.IntN(4) == 0 {
		sc.sim.Advance(pick(sc.rng, time.Millisecond, 15*time.Millisecond))
		return
	}
	for range sc.rng.IntN(4) {
		sc.sim.Step()
	}
}

// secure returns configurations whose handshakes have the same bytes in every run.
func secure(t *testing.T, seed uint64) (server, client *tls.Config) {
	cryptotest.SetGlobalRandom(t, seed)
	key, template := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), new(x509.Certificate)
	der, err := x509.CreateCertificate(rand.NewChaCha8([32]byte{}), template, template, key.Public(), key)
	require.NoError(t, err)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, SessionTicketsDisabled: true},
		&tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}}
}

func (sc *scenario) config() loop.ConnConfig {
	return loop.ConnConfig{
		HighWater: pick(sc.rng, 0, 100), MaxInput: pick(sc.rng, 0, 0, 500), WhileUnwritable: pick(sc.rng, loop.PauseIfAccepted, loop.KeepReading),
		IdleTimeout: pick(sc.rng, 0, 0, 20*time.Millisecond), CloseTimeout: pick(sc.rng, 0, 30*time.Millisecond),
		Linger: pick(sc.rng, 0, 5*time.Millisecond), HandshakeTimeout: pick(sc.rng, 0, 0, 4*time.Millisecond),
	}
}

func (sc *scenario) note(format string, args ...any) {
	fmt.Fprintf(&sc.log, "%s %s\n", sc.sim.Now().Format("04:05.000"), fmt.Sprintf(format, args...))
}

func follow[T any](sc *scenario, what string, f *promise.Future[T]) {
	f.OnComplete(func(_ T, err error) { sc.note("%s: %v", what, err) })
}

// heard logs a callback, which then may do something to its connection, or fail.
func (sc *scenario) heard(c *loop.Conn, what string) {
	sc.note("%d on %s: %s", sc.ids.Get(c), c.Loop().Name(), what)
	switch n := sc.rng.IntN(200); {
	case n == 0:
		panic("planted")
	case n == 1:
		runtime.Goexit()
	case n < 30:
		sc.act(c)
	}
}

func (sc *scenario) handler() *loop.Handler {
	simple := func(what string) func(*loop.Conn) { return func(c *loop.Conn) { sc.heard(c, what) } }
	failed := func(what string) func(*loop.Conn, error) {
		return func(c *loop.Conn, err error) { sc.heard(c, fmt.Sprint(what, " ", err)) }
	}
	onFrame := func(c *loop.Conn, frame []byte) { sc.heard(c, fmt.Sprint("frame ", len(frame))) }
	onData := func(c *loop.Conn, in []byte) int {
		sc.heard(c, fmt.Sprint("data ", len(in)))
		return pick(sc.rng, len(in), len(in), len(in)/2, 0)
	}
	return &loop.Handler{
		OnOpen: func(c *loop.Conn) {
			sc.conns = append(sc.conns, c)
			sc.ids.Set(c, len(sc.conns))
			sc.heard(c, "open")
		},
		OnData:     pick(sc.rng, onData, onData, loop.Lines(600, onFrame), loop.Delimited([]byte("\n"), 600, onFrame)),
		OnEOF:      pick(sc.rng, nil, simple("EOF")),
		OnIdle:     pick(sc.rng, nil, simple("idle")),
		OnWritable: func(c *loop.Conn, writable bool) { sc.heard(c, fmt.Sprint("writable ", writable)) },
		OnShutdown: simple("shutdown"),
		OnClose:    failed("close"), OnHandshakeError: failed("handshake"),
	}
}

func (sc *scenario) act(c *loop.Conn) {
	var err error
	n := sc.rng.IntN(100)
	switch {
	case n < 45:
		_, err = c.WriteString(strings.Repeat("x", pick(sc.rng, 1, 20, 150, 550)) + pick(sc.rng, "\n", "\n", ""))
	case n < 50:
		follow(sc, "flush", c.Flush())
	case n < 62:
		c.PauseRead()
	case n < 77:
		c.ResumeRead()
	case n < 80:
		c.SetHandler(sc.handler())
	case n < 88:
		follow(sc, "move", c.MoveTo(pick(sc.rng, sc.loops...)))
	case n < 93:
		err = c.CloseWrite()
	case n < 97:
		err = c.Close()
	default:
		c.Abort(errors.New("given up"))
	}
	sc.note("%d does %d: %v", sc.ids.Get(c), n, err)
}
