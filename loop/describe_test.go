package loop_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// Guarantee P7.
func TestTheErrorOfServeIsLoggedUnlessOnCloseHasItOrThePeerHasOnlyGone(t *testing.T) {
	missing := func(context.Context, net.Conn) error { return errors.New("the table is missing") }
	for name, c := range map[string]struct {
		fn      func(context.Context, net.Conn) error
		onClose func(*loop.Conn, error)
		lines   int
	}{
		"an error of its own":     {fn: missing, lines: 10},
		"a database that hung up": {fn: func(context.Context, net.Conn) error { return fmt.Errorf("query: %w", io.ErrUnexpectedEOF) }, lines: 10},
		"one that hung up after the peer's half-close": {fn: func(ctx context.Context, nc net.Conn) error {
			return fmt.Errorf("query: %w", cmp.Or(errOf(scheduled.Sleep(loop.ConnOf(nc).Loop(), 10*time.Millisecond).Await(ctx)), io.EOF))
		}, lines: 10},
		"with OnClose": {fn: missing, onClose: func(*loop.Conn, error) {}},
		"a peer that hung up": {fn: func(_ context.Context, nc net.Conn) error {
			return fmt.Errorf("header: %w", errOf(io.ReadFull(nc, make([]byte, 100))))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			s := testkit.New(t)
			l := s.LoopWith("server", loop.Config{Executor: executor.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}})
			h := loop.Serve(c.fn)
			h.OnClose = c.onClose
			require.NoError(t, errOf(l.Listen("tcp", ":80", h, loop.ConnConfig{})))
			for range 30 {
				peer := connect(t, s, "half")
				s.Advance(time.Millisecond)
				peer.Close()
			}
			s.Advance(time.Second)
			assert.Equal(t, c.lines, strings.Count(log.String(), "the function of Serve failed"), log.String())
		})
	}
}

func TestAFailedHandshakeIsAWarningUnlessThePeerOnlyHungUp(t *testing.T) {
	var log strings.Builder
	r := newTLSRig(t, loop.Config{Executor: executor.Config{StallThreshold: -1, Logger: slog.New(slog.NewTextHandler(&log, nil))}})
	r.handler.OnHandshakeError = nil
	r.listen(loop.ConnConfig{})
	require.NoError(t, r.plain().Close())
	distrustful := tls.Client(r.plain(), &tls.Config{ServerName: "other.test", RootCAs: r.client.RootCAs})
	require.Error(t, distrustful.HandshakeContext(t.Context()))
	require.Eventually(t, func() bool { return r.loop.Stats().FailedHandshakes == 2 }, time.Minute, time.Millisecond)
	require.NoError(t, r.loop.Shutdown(t.Context()))
	assert.Regexp(t, `^[^\n]*level=WARN msg="eddy: a TLS handshake failed".*bad certificate.*\n$`, log.String())
}

func TestADumpShowsTheConnectionsThatAreBusy(t *testing.T) {
	r := newRig(t)
	l, opened := r.NewLoop(loop.Config{}), make(chan struct{}, 2)
	first := true
	ln, err := l.Listen("tcp", anyPort, &loop.Handler{OnOpen: func(c *loop.Conn) {
		if first {
			_, _ = c.Write(make([]byte, 32<<20))
		}
		first = false
		opened <- struct{}{}
	}}, loop.ConnConfig{})
	require.NoError(t, err)
	deaf := plainDial(t, ln.Addr())
	<-opened
	plainDial(t, ln.Addr())
	<-opened
	var text strings.Builder
	r.Until("an answer", func() bool {
		text.Reset()
		return executor.Dump(&text, l) != nil || !strings.Contains(text.String(), "no answer")
	})
	assert.Regexp(t, `connections:\n +"`+deaf.LocalAddr().String()+`" is unwritable, with \d+ bytes unsent\n$`, text.String())
	require.NoError(t, deaf.Close())
}
