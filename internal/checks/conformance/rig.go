package conformance

import (
	"context"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// moment is how long a test gives something that must not happen.
const moment = 20 * time.Millisecond

// A Rig connects [End] values in a [World]. Its methods are for the test's goroutine.
type Rig struct {
	World
	T *testing.T

	// Home listens, and Away dials.
	Home, Away *loop.Loop

	panics atomic.Int32
	ends   []*End
}

// NewRig returns a Rig that, when the test ends, aborts its connections and checks what they saw.
func NewRig(t *testing.T, w World) *Rig {
	r := &Rig{World: w, T: t}
	r.Home, r.Away = r.Loop(loop.Config{}), r.Loop(loop.Config{})
	return r
}

// Loop returns another loop, on which a panic fails the test unless ExpectPanics accounts for it.
func (r *Rig) Loop(cfg loop.Config) *loop.Loop {
	cfg.Executor.OnPanic = func(err error) {
		r.T.Log("a callback did not return:", err)
		r.panics.Add(1)
	}
	l := r.NewLoop(cfg)
	r.T.Cleanup(r.finish) // ahead of the loop's own cleanup
	return l
}

// ExpectPanics waits for n callbacks to have panicked or exited.
func (r *Rig) ExpectPanics(n int32) {
	r.Until("the reports to OnPanic", func() bool { return r.panics.Load() >= n })
	r.panics.Add(-n)
}

func (r *Rig) finish() {
	ends := r.ends
	r.ends = nil
	for _, e := range ends {
		if c := e.Conn(); c != nil {
			c.Abort(nil)
		}
	}
	for _, e := range ends {
		if c := e.Conn(); c != nil && !r.T.Failed() {
			c.Abort(nil) // It may have opened just now.
			r.Until("an aborted connection to close", c.Closed().IsDone)
		}
		assert.Empty(r.T, locked(e, func() []string { return e.breaches }))
	}
	assert.Zero(r.T, r.panics.Swap(0), "unexpected panics")
}

// Track has e checked when the test ends, and returns its handler.
func (r *Rig) Track(e *End) *loop.Handler {
	r.ends = append(r.ends, e)
	return e.Handler()
}

func adjusted(cfg loop.ConnConfig, adjust func(*loop.ConnConfig)) loop.ConnConfig {
	if adjust != nil {
		adjust(&cfg)
	}
	return cfg
}

// Listen listens on Home, for one connection.
func (r *Rig) Listen(e *End) *loop.Listener {
	r.T.Helper()
	ln, err := r.Home.Listen(r.Network, r.Address(r.Home), r.Track(e), adjusted(e.Config, r.Server))
	require.NoError(r.T, err)
	return ln
}

// Dial dials from Away.
func (r *Rig) Dial(ctx context.Context, to net.Addr, e *End) *promise.Future[*loop.Conn] {
	return r.Away.Dial(ctx, r.Network, to.String(), r.Track(e), adjusted(e.Config, r.Client))
}

// Connect joins two ends, and returns their connections once both have begun OnOpen.
func (r *Rig) Connect(server, client *End) (accepted, dialed *loop.Conn) {
	r.T.Helper()
	ln := r.Listen(server)
	dialed = Must(r, r.Dial(context.Background(), ln.Addr(), client))
	r.Saw(server, "open")
	require.NoError(r.T, ln.Close())
	return server.Conn(), dialed
}

// Await returns f's result.
func Await[T any](r *Rig, f *promise.Future[T]) (T, error) {
	r.T.Helper()
	r.Until("a future", f.IsDone)
	return f.Result()
}

// Must returns f's value, and ends the test if it fails.
func Must[T any](r *Rig, f *promise.Future[T]) T {
	r.T.Helper()
	v, err := Await(r, f)
	require.NoError(r.T, err)
	return v
}

// CutShort returns the report of a shutdown, which must have failed with [executor.ErrCutShort].
func CutShort(r *Rig, f *promise.Future[executor.Report]) executor.Report {
	r.T.Helper()
	report, err := Await(r, f)
	require.ErrorIs(r.T, err, executor.ErrCutShort)
	return report
}

// Failure returns f's error.
func Failure[T any](r *Rig, f *promise.Future[T]) error {
	r.T.Helper()
	_, err := Await(r, f)
	return err
}

// On runs fn on l, and waits for it.
func (r *Rig) On(l *loop.Loop, fn func()) {
	r.T.Helper()
	Must(r, executor.Submit(l, func() (struct{}, error) {
		fn()
		return struct{}{}, nil
	}))
}

// Saw waits for one of e's [End.Events].
func (r *Rig) Saw(e *End, event string) {
	r.T.Helper()
	r.Until(event, func() bool { return e.Count(event) > 0 })
}

// Got waits until e has consumed as many bytes as want has, and checks that they are those.
func (r *Rig) Got(e *End, want string) {
	r.T.Helper()
	r.Until("the bytes to arrive", func() bool { return e.Len() >= len(want) || e.Count("close") > 0 })
	if got := e.Data(); got != want {
		r.T.Fatalf("got %d bytes, %.40q; want %d, %.40q; events %v, cause %v",
			len(got), got, len(want), want, e.Events(), locked(e, func() error { return e.cause }))
	}
}

// Closed waits for e's connection to close, and returns what OnClose got.
func (r *Rig) Closed(e *End) error {
	r.T.Helper()
	r.Saw(e, "close")
	err := Failure(r, e.Conn().Closed())
	assert.Equal(r.T, locked(e, func() error { return e.cause }), err, "OnClose and Closed differ")
	return err
}

// Write writes s, which must be accepted. Any goroutine may call it.
func (r *Rig) Write(c *loop.Conn, s string) {
	r.T.Helper()
	n, err := c.WriteString(s)
	assert.NoError(r.T, err)
	assert.Equal(r.T, len(s), n)
}

// Works checks that a new connection between Home and Away carries bytes both ways.
func (r *Rig) Works() {
	r.T.Helper()
	client := new(End)
	_, c := r.Connect(Echoing(), client)
	r.Write(c, "ping")
	r.Got(client, "ping")
}

// Noise returns n bytes in which any loss or change of order shows.
func Noise(n int) string {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p) // it never fails
	return string(p)
}

// flood is more than the transport holds for a deaf peer.
func (r *Rig) flood() string { return Noise(r.Buffering + 256<<10) }
