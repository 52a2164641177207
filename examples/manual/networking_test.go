package manual

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

var linesSeen loop.Key[int] // Each connection has a value of its own.

var counter = &loop.Handler{
	OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
		linesSeen.Set(c, linesSeen.Get(c)+1)
		_, _ = fmt.Fprintf(c, "%d: %s\n", linesSeen.Get(c), line) // It is refused only if c is closing.
	}),
}

// relay returns the handler for a connection that is joined to peer.
func relay(peer *loop.Conn) *loop.Handler {
	return &loop.Handler{
		OnData: func(c *loop.Conn, in []byte) int {
			if _, err := peer.Write(in); err != nil {
				c.Abort(err)
			}
			return len(in)
		},
		OnWritable: func(_ *loop.Conn, writable bool) {
			if writable {
				peer.ResumeRead()
			} else {
				peer.PauseRead()
			}
		},
	}
}

func chatRoom(members *loop.Broadcast) *loop.Handler {
	return &loop.Handler{
		OnOpen: func(c *loop.Conn) {
			if err := members.Add(c); err != nil {
				c.Abort(err)
			}
		},
		OnData: loop.Lines(1024, func(_ *loop.Conn, line []byte) { members.Send(fmt.Appendf(nil, "%s\n", line)) }),
	}
}

func greet(ctx context.Context, l *loop.Loop, addr string) *promise.Future[*loop.Conn] {
	hello := &loop.Handler{OnOpen: func(c *loop.Conn) { _, _ = c.WriteString("hello\n") }}
	return l.Dial(ctx, "tcp", addr, hello, loop.ConnConfig{})
}

func listen(boss, workers *group.Loops, h *loop.Handler) (*group.Listener, error) {
	each := loop.ConnConfig{IdleTimeout: time.Minute}
	return group.Server{Boss: boss, Workers: workers, Handler: h, Conn: each, MaxConns: 10_000}.Listen("tcp", ":8080")
}

func TestLinesAreCountedHoweverTheyAreCut(t *testing.T) {
	out := testkit.Feed(t, "a\r\nb\nc", loop.ConnConfig{}, func(*loop.Loop) *loop.Handler { return counter })
	assert.Equal(t, "1: a\n2: b\n", out)
}

func TestARelayHoldsLittleForAPeerThatDoesNotRead(t *testing.T) {
	s := testkit.New(t)
	a, b := s.Serve(new(loop.Handler), loop.ConnConfig{}), s.Serve(new(loop.Handler), loop.ConnConfig{})
	a.Conn().SetHandler(relay(b.Conn()))
	b.Conn().SetHandler(relay(a.Conn()))
	text := strings.Repeat("x", 1<<20)
	a.Send(text)
	assert.Less(t, b.Conn().Unsent(), 256<<10)
	received := 0
	for range 16 {
		received += len(b.Receive())
		a.Send("") // what had no room
	}
	assert.Equal(t, len(text), received)
}

func TestMembersOnOtherLoopsHearAGreeting(t *testing.T) {
	s := testkit.New(t)
	members, err := loop.NewBroadcast(loop.BroadcastConfig{})
	require.NoError(t, err)
	_, err = listen(s.Loops("server", 1), s.Loops("server", 2), chatRoom(members))
	require.NoError(t, err)
	listener, err := s.Dial("ann", "server:8080")
	require.NoError(t, err)
	valueOf(t, s, greet(t.Context(), s.Loop("bob"), "server:8080"))
	assert.Equal(t, "hello\n", listener.Receive())
}
