package loop_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// Guarantee C19.
func TestADrainGivesANewConnectionASecond(t *testing.T) {
	s := testkit.New(t)
	ln, err := s.Loop("server").Listen("tcp", ":80", echoHandler, loop.ConnConfig{})
	require.NoError(t, err)
	late, err := s.Dial("client", "server:80")
	require.NoError(t, errors.Join(err, errOf(s.Dial("client", "server:80"))))
	start, drained := s.Now(), ln.Drain(time.Minute)
	s.Advance(900 * time.Millisecond)
	late.Send("in time")
	assert.Equal(t, "in time", late.Receive())
	require.NoError(t, errOf(testkit.Await(s, drained)))
	assert.Equal(t, time.Second, s.Now().Sub(start))
}

// Guarantee C19.
func TestADrainClosesASubscriberThatHasNeverSentAnything(t *testing.T) {
	s := testkit.New(t)
	feed := &loop.Handler{OnWriteIdle: func(c *loop.Conn) { say(t, c, "tick") }}
	ln, err := s.Loop("server").Listen("tcp", ":80", feed, loop.ConnConfig{IdleTimeout: time.Minute, WriteIdleTimeout: 300 * time.Millisecond})
	require.NoError(t, errors.Join(err, errOf(s.Dial("client", "server:80"))))
	s.Advance(10 * time.Second)
	assert.NoError(t, errOf(testkit.Await(s, ln.Drain(2*time.Second))))
}

// Guarantee C19.
func TestADrainWaitsForWhatAViewHasReadAhead(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("server")
	ln, err := l.Listen("tcp", ":80", loop.Serve(func(ctx context.Context, nc net.Conn) error {
		return errors.Join(errOf(scheduled.Sleep(l, time.Second).Await(ctx)), conformance.EchoView(ctx, nc))
	}), loop.ConnConfig{})
	require.NoError(t, err)
	peer, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	peer.Send("request")
	assert.NoError(t, errOf(testkit.Await(s, ln.Drain(time.Minute))))
	assert.Equal(t, "request", peer.Receive())
}

// connect returns a client of "server:80" that has sent text.
func connect(t testing.TB, s *testkit.Sim, text string) *testkit.Peer {
	peer, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	peer.Send(text)
	return peer
}

func serveLines(nc net.Conn, answer func(line string) (string, error)) error {
	for in := bufio.NewReader(nc); ; {
		line, err := in.ReadString('\n')
		if err == nil {
			line, err = answer(line)
		}
		if err == nil {
			_, err = io.WriteString(nc, line)
		}
		if err != nil {
			return err
		}
	}
}

// Guarantee C19.
func TestARoutineWithHalfARequestGetsOneSecondOnce(t *testing.T) {
	s := testkit.New(t)
	ln, err := s.Loop("server").Listen("tcp", ":80", loop.Serve(func(_ context.Context, nc net.Conn) error {
		return serveLines(nc, func(line string) (string, error) { return line, nil })
	}), loop.ConnConfig{})
	require.NoError(t, err)
	prompt, trickling, answered := connect(t, s, "he"), connect(t, s, "h"), connect(t, s, "hi\n")
	start, drained := s.Now(), ln.Drain(time.Minute)
	s.RunUntilIdle()
	assert.Equal(t, "hi\n", answered.Receive())
	assert.Equal(t, io.EOF, answered.Err())
	s.Advance(900 * time.Millisecond)
	prompt.Send("llo\n")
	trickling.Send("e")
	assert.Equal(t, "hello\n", prompt.Receive())
	require.NoError(t, errOf(testkit.Await(s, drained)))
	assert.Equal(t, time.Second, s.Now().Sub(start))
}

// Guarantees C19, S11.
func TestHalfwayToItsTimeoutAShutdownDrainsAndThenRunsItsStopHooks(t *testing.T) {
	s, open := testkit.New(t), true
	l := s.Loop("server")
	require.NoError(t, errOf(l.OnStop(func(context.Context) error {
		open = false
		return nil
	})))
	require.NoError(t, errOf(l.Listen("tcp", ":80", loop.Serve(func(ctx context.Context, nc net.Conn) error {
		return serveLines(nc, func(line string) (string, error) {
			work, _ := time.ParseDuration(strings.TrimSpace(line))
			_, err := scheduled.Sleep(l, work).Await(ctx)
			return fmt.Sprintln(open), err
		})
	}), loop.ConnConfig{})))
	idle, busy := connect(t, s, "0s\n"), connect(t, s, "31s\n")
	start, terminated := s.Now(), l.ShutdownGracefully(0, time.Minute)
	s.Advance(30*time.Second - 1)
	assert.Equal(t, "true\n", idle.Receive())
	require.NoError(t, idle.Err())
	s.Advance(1)
	assert.Empty(t, idle.Receive())
	assert.Equal(t, io.EOF, idle.Err())

	require.NoError(t, errOf(testkit.Await(s, terminated)))
	assert.Equal(t, "true\n", busy.Receive())
	assert.False(t, open)
	assert.Equal(t, 31*time.Second, s.Now().Sub(start))
}

// Guarantees C19, S10.
func TestAReplyThatHalfwayCutsOffForWantOfAHoldFailsTheShutdown(t *testing.T) {
	for work, want := range map[time.Duration]error{30500 * time.Millisecond: nil, 40 * time.Second: executor.ErrCutShort} {
		s := testkit.New(t)
		peer := s.Serve(&loop.Handler{OnData: loop.Lines(80, func(c *loop.Conn, line []byte) {
			scheduled.Sleep(c.Loop(), work).OnComplete(func(struct{}, error) { _, _ = c.Write(line) })
		})}, loop.ConnConfig{})
		peer.Send("reply\n")
		_, err := testkit.Await(s, peer.Conn().Loop().ShutdownGracefully(0, time.Minute))
		assert.ErrorIs(t, err, want)
		assert.Equal(t, want == nil, peer.Receive() == "reply")
	}
}

// Guarantee C19.
func TestASubscriberGetsWhatAPublisherWasSendingAtTheShutdown(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 50}, func(t testing.TB, s *testkit.Sim) {
		room, err := loop.NewBroadcast(loop.BroadcastConfig{})
		require.NoError(t, err)
		l := s.Loop("server")
		require.NoError(t, errOf(l.Listen("tcp", ":80", &loop.Handler{
			OnOpen: func(c *loop.Conn) { assert.NoError(t, room.Add(c)) },
			OnData: loop.Lines(80, func(c *loop.Conn, line []byte) {
				if string(line) == "subscribe" {
					c.Hold()()
				} else {
					room.Send(line)
				}
			}),
		}, loop.ConnConfig{})))
		subscriber, publisher := connect(t, s, "subscribe\n"), connect(t, s, "ne")
		terminated := l.ShutdownGracefully(0, time.Minute)
		s.Advance(10 * time.Second)
		publisher.Send("ws\n")
		require.NoError(t, errOf(testkit.Await(s, terminated)))
		assert.Equal(t, "news", subscriber.Receive())
	})
}

// Guarantees C19, C25.
func TestARoutineThatOutlivesItsConnectionHoldsUpNeitherClosedNorADrain(t *testing.T) {
	s, closes := testkit.New(t), 0
	l := s.Loop("server")
	var conn *loop.Conn
	h := loop.Serve(func(_ context.Context, nc net.Conn) error {
		conn = loop.ConnOf(nc)
		return errOf(scheduled.Sleep(l, time.Hour).Await(context.Background()))
	})
	h.OnClose = func(*loop.Conn, error) { closes++ }
	ln, err := l.Listen("tcp", ":80", h, loop.ConnConfig{})
	require.NoError(t, err)
	connect(t, s, "?")
	start := s.Now()
	assert.ErrorIs(t, errOf(testkit.Await(s, ln.Drain(time.Minute))), os.ErrDeadlineExceeded)
	assert.ErrorIs(t, errOf(testkit.Await(s, conn.Closed())), os.ErrDeadlineExceeded)
	assert.Equal(t, 61*time.Second, s.Now().Sub(start))
	assert.Zero(t, closes)
	s.Advance(time.Hour)
	assert.Equal(t, 1, closes)
}

// Guarantee C25.
func TestAHandlerFromServeWithACallbackReplacedIsRefused(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("server")
	for _, tc := range []struct {
		replace func(*loop.Handler)
		want    string
	}{
		{func(h *loop.Handler) { h.OnOpen = conformance.Ignore }, "OnOpen of a Handler from Serve is replaced"},
		{func(h *loop.Handler) { h.OnData = conformance.Echo }, "OnData or OnEOF of a Handler from Serve is replaced"},
		{func(h *loop.Handler) { h.OnEOF = conformance.Ignore }, "OnData or OnEOF of a Handler from Serve is replaced"},
	} {
		h := loop.Serve(conformance.EchoView)
		tc.replace(h)
		assert.ErrorContains(t, errOf(l.Listen("tcp", ":80", h, loop.ConnConfig{})), tc.want)
		assert.ErrorContains(t, errOf(l.Dial(t.Context(), "tcp", "server:80", h, loop.ConnConfig{}).Result()), tc.want)
		c := s.Serve(nil, loop.ConnConfig{}).Conn()
		c.SetHandler(h)
		assert.ErrorContains(t, errOf(testkit.Await(s, c.Closed())), tc.want)
	}
}

// Guarantee C19.
func TestAClientThatAlwaysAsksBeforeTheRoutineIsBackInReadCannotOutlastADrain(t *testing.T) {
	s, begun := testkit.New(t), 0
	l := s.Loop("server")
	ln, err := l.Listen("tcp", ":80", loop.Serve(func(ctx context.Context, nc net.Conn) error {
		for {
			if _, err := nc.Read(make([]byte, 1)); err != nil {
				return err
			}
			begun++
			if err := errors.Join(errOf(nc.Write([]byte("!"))), errOf(scheduled.Sleep(l, time.Second).Await(ctx))); err != nil {
				return err
			}
		}
	}), loop.ConnConfig{})
	require.NoError(t, err)
	client := &end{Script: loop.Handler{OnOpen: func(c *loop.Conn) { say(t, c, "?") }, OnData: conformance.Echo}}
	s.Loop("client").Dial(t.Context(), "tcp", "server:80", client.Handler(), loop.ConnConfig{})
	s.Advance(1500 * time.Millisecond)
	require.NoError(t, errOf(testkit.Await(s, ln.Drain(time.Minute))))
	assert.Equal(t, 4, begun, "two before the drain, the one that was waiting, and one more")
	assert.Equal(t, begun, client.Len())
}

// Guarantee C19.
func TestAShutdownSparesADialedViewWhileAGoroutineIsUsingIt(t *testing.T) {
	r, server := newRig(t), new(end)
	nc, err := r.Away.DialContext(t.Context(), "tcp", r.Listen(server).Addr().String())
	require.NoError(t, err)
	got := make(chan string)
	go func() {
		_, _ = io.WriteString(nc, "get") // a failure shows as missing bytes
		body, _ := io.ReadAll(nc)
		got <- string(body)
	}()
	r.Got(server, "get")
	terminated := r.Away.ShutdownGracefully(0, time.Hour)
	for _, piece := range []string{"one ", "two ", "three"} {
		r.Pass(moment)
		say(t, server.Conn(), piece)
	}
	assert.Equal(t, "one two three", soon(t, got), "and a second's silence ends it")
	conformance.Must(r, terminated)
}

// Guarantee C19.
func TestTheGraceOfASilentClientEndsInTimeForAShortTimeout(t *testing.T) {
	for _, h := range []*loop.Handler{nil, {OnOpen: func(c *loop.Conn) {
		server, _ := testcert.Pair(t)
		c.StartTLS(server)
	}}} {
		s := testkit.New(t)
		peer, start := s.Serve(h, loop.ConnConfig{}), s.Now()
		require.NoError(t, errOf(testkit.Await(s, peer.Conn().Loop().ShutdownGracefully(0, time.Second))))
		assert.Equal(t, 800*time.Millisecond, s.Now().Sub(start))
	}
}

// Guarantee C13.
func TestAnIdleTimeoutDoesNotPassOffHalfOfARoutinesReplyAsTheWhole(t *testing.T) {
	s := testkit.New(t)
	peer := s.Serve(loop.Serve(func(ctx context.Context, nc net.Conn) error {
		return errors.Join(errOf(io.WriteString(nc, "half")), executor.WaitDone(ctx))
	}), loop.ConnConfig{IdleTimeout: time.Minute})
	assert.Equal(t, "half", peer.Receive())
	assert.ErrorIs(t, errOf(testkit.Await(s, peer.Conn().Closed())), os.ErrDeadlineExceeded)
	peer.Receive()
	assert.NotErrorIs(t, peer.Err(), io.EOF)
}
