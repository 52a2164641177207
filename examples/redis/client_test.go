package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// server returns a free address, and a function that starts redis-server there, or else examples/kv.
func server(t *testing.T) (addr string, start func() (kill func())) {
	free, err := net.Listen("tcp", servetest.AnyPort)
	require.NoError(t, err)
	addr = free.Addr().String()
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, errors.Join(err, free.Close()))
	dir := t.TempDir()
	command := []string{"redis-server", "--bind", host, "--port", port, "--save", "", "--dir", dir}
	if _, err := exec.LookPath(command[0]); err != nil {
		command = []string{filepath.Join(dir, "kv.exe"), "-addr", addr}
		out, err := exec.CommandContext(t.Context(), "go", "build", "-o", command[0], "../kv").CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	t.Log("against", command[0])
	return addr, func() func() {
		cmd := exec.Command(command[0], command[1:]...)
		require.NoError(t, cmd.Start())
		kill := sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		t.Cleanup(kill)
		require.Eventually(t, func() bool {
			nc, err := net.Dial("tcp", addr)
			return err == nil && nc.Close() == nil
		}, time.Minute, 5*time.Millisecond)
		return kill
	}
}

func TestEveryRequestGetsItsOwnReplyOrAnErrorWhileTheServerIsKilled(t *testing.T) {
	addr, start := server(t)
	k, kill := &client{loop: servetest.Loops(t, 1).At(0), addr: addr}, start()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range 3 {
		var replies []*promise.Future[reply]
		for i := range 10_000 {
			if replies = append(replies, k.do("ECHO", fmt.Sprint(i, "\r\n"))); i == 5000 {
				_, err := replies[100].Await(ctx)
				require.NoError(t, err)
				kill()
			}
		}
		kill = start()
		for i, f := range replies {
			if r, err := f.Await(ctx); err == nil {
				require.Equal(t, fmt.Sprint(i, "\r\n"), r.text)
			}
			require.NoError(t, ctx.Err(), "request %d is still pending", i)
		}
	}
	servetest.Fails(t, "OK\n\"1\"\n2\n(nil)\nerror: ERR unknown command", "-addr", addr, "SET n 1", " get  n ", "incr n", "get none", " ")
}

func TestNoRequestIsLeftPendingHoweverTheNetworkFails(t *testing.T) {
	outcomes := map[bool]int{}
	testkit.Explore(t, testkit.Config{Network: testkit.Network{Jitter: time.Millisecond, Refuse: 0.3, Reset: 0.02}}, func(t testing.TB, s *testkit.Sim) {
		_, err := s.Loop("server").Listen("tcp", ":6379", &loop.Handler{OnData: conformance.Echo}, loop.ConnConfig{}) // a request is an array
		require.NoError(t, err)
		k := &client{loop: s.Loop("client"), addr: "server:6379"}
		var replies []*promise.Future[reply]
		for i := range 10 {
			replies = append(replies, k.do("ECHO", fmt.Sprint(i)))
			if s.Advance(time.Duration(s.Choose(3)) * time.Millisecond); s.Choose(20) == 19 {
				s.Partition("client", "server")
			}
		}
		report, err := testkit.Await(s, k.loop.ShutdownGracefully(0, time.Hour))
		require.False(t, report.TimedOut)
		require.Equal(t, report.AbortedChannels > 0, err != nil, "only a server that is given up fails the shutdown: %v", err)
		s.Heal("client", "server")
		s.RunUntilIdle()
		for i, f := range replies {
			r, err := f.Result()
			require.NotErrorIs(t, err, promise.ErrPending)
			if outcomes[err == nil]++; err == nil {
				require.Equal(t, fmt.Sprintf(`["ECHO" "%d"]`, i), r.String())
			}
		}
	})
	assert.Greater(t, outcomes[true], outcomes[false])
	assert.Positive(t, outcomes[false])
}

func TestNonsenseIsNoReply(t *testing.T) {
	for _, text := range []string{"HTTP/1.1 400\r\n", "\n", "$-2\r\n", "$999999999999\r\n", "$5\r\nab", strings.Repeat("*1\r\n", 40) + ":1\r\n"} {
		_, err := decode(bufio.NewReader(strings.NewReader(text)), 0)
		assert.Error(t, err, "%q", text)
	}
}
