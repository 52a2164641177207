package testkit_test

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type body = func(t testing.TB, s *testkit.Sim)

// failing returns the log of a test that must fail.
func failing(t *testing.T, test func(t testing.TB)) string {
	t.Helper()
	log, failed, _ := testkit.Record(t, test)
	require.True(t, failed, "it passed, and logged:\n%s", log)
	return log
}

// failingSim is failing for a test of one simulation, in the fixed order.
func failingSim(t *testing.T, cfg testkit.Config, b body) string {
	t.Helper()
	cfg.Strategy = testkit.InOrder
	return failing(t, func(t testing.TB) { b(t, testkit.NewWith(t, cfg)) })
}

// nextLine is the site of the line after the call.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", path.Base(file), line+1)
}

// outcomes returns the set of what the runs of fn return.
func outcomes[T comparable](t *testing.T, cfg testkit.Config, fn func(t testing.TB, s *testkit.Sim) T) (all []T) {
	t.Helper()
	seen := map[T]bool{}
	testkit.Explore(t, cfg, func(t testing.TB, s *testkit.Sim) {
		if v := fn(t, s); !seen[v] {
			seen[v], all = true, append(all, v)
		}
	})
	return all
}

// spin keeps e busy until it closes.
func spin(e *executor.Executor) {
	var again func()
	again = func() { _ = e.Execute(again) }
	again()
}

func echo() *loop.Handler {
	return &loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		_, _ = c.Write(in)
		return len(in)
	}}
}

// An inbox keeps what a connection receives.
type inbox struct {
	data   string
	closed bool
	cause  error
}

func (b *inbox) handler() *loop.Handler {
	return &loop.Handler{
		OnData: func(_ *loop.Conn, in []byte) int {
			b.data += string(in)
			return len(in)
		},
		OnClose: func(_ *loop.Conn, err error) { b.closed, b.cause = true, err },
	}
}

// listen serves h on port 80 of a new loop.
func listen(t testing.TB, s *testkit.Sim, host string, h *loop.Handler) {
	_, err := s.Loop(host).Listen("tcp", ":80", h, loop.ConnConfig{})
	require.NoError(t, err)
}

func dial(s *testkit.Sim, l *loop.Loop, address string, h *loop.Handler) (*loop.Conn, error) {
	return testkit.Await(s, l.Dial(context.Background(), "tcp", address, h, loop.ConnConfig{}))
}

// connect returns a connection from the host "client" to h on the host "server".
func connect(t testing.TB, s *testkit.Sim, h *loop.Handler) (*loop.Conn, *inbox) {
	listen(t, s, "server", h)
	got := new(inbox)
	c, err := dial(s, s.Loop("client"), "server:80", got.handler())
	require.NoError(t, err)
	return c, got
}

func write(t testing.TB, c *loop.Conn, text string) {
	_, err := c.WriteString(text)
	require.NoError(t, err)
}
