package testkit_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

func TestAPeerSeesAHandlerFromOpenToClose(t *testing.T) {
	s, h := testkit.New(t), echo()
	h.OnOpen = func(c *loop.Conn) { write(t, c, "hello ") }
	p := s.Serve(h, loop.ConnConfig{})
	p.Send("there")
	assert.Equal(t, "hello there", p.Receive())
	assert.Empty(t, p.Receive())
	assert.NoError(t, p.Err())
	p.CloseWrite()
	assert.Empty(t, p.Receive())
	assert.Equal(t, io.EOF, p.Err())
	assert.True(t, p.Conn().Closed().IsDone())
}

// Guarantee C5.
func TestAPeerThatDoesNotReceiveIsASlowReader(t *testing.T) {
	p, text := testkit.New(t).Serve(echo(), loop.ConnConfig{}), conformance.Noise(1<<20)
	p.Send(text)
	assert.False(t, p.Conn().Writable())
	assert.Less(t, p.Conn().Unsent(), len(text)/2)
	assert.True(t, p.Receive() == text) //nolint:testifylint // a failure would print a megabyte
	assert.True(t, p.Conn().Writable())
}

func TestAPeersCloseIsAResetIfSomethingIsLost(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*testkit.Peer)
		want error
	}{
		"clean":  {(*testkit.Peer).Close, nil},
		"reset":  {(*testkit.Peer).Reset, syscall.ECONNRESET},
		"unread": {func(p *testkit.Peer) { write(t, p.Conn(), "x"); p.Close() }, syscall.ECONNRESET},
		"unsent": {func(p *testkit.Peer) {
			p.Conn().PauseRead()
			p.Send(strings.Repeat("x", 1<<20))
			p.Close()
		}, syscall.ECONNRESET},
	} {
		s, server := testkit.New(t), new(inbox)
		p := s.Serve(server.handler(), loop.ConnConfig{})
		c.end(p)
		p.Conn().ResumeRead()
		s.RunUntilIdle()
		assert.True(t, server.closed, name)
		assert.ErrorIs(t, server.cause, c.want, name)
		assert.ErrorIs(t, p.Err(), net.ErrClosed, name)
	}
}

func TestAPeerSeesAHandlersTimeouts(t *testing.T) {
	s := testkit.New(t)
	p := s.Serve(echo(), loop.ConnConfig{IdleTimeout: time.Minute})
	s.Advance(time.Minute - 1)
	p.Receive()
	assert.NoError(t, p.Err())
	s.Advance(1)
	p.Receive()
	assert.Equal(t, io.EOF, p.Err())
}

func TestAPeerThatCannotDialSaysWhy(t *testing.T) {
	s := testkit.New(t)
	_, err := s.Dial("client", "client:80")
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	_, err = s.Dial("client", "nowhere:80")
	assert.ErrorContains(t, err, "no such host")
}

func TestAPeerFailsTheTestWhereItCannotGoOn(t *testing.T) {
	assert.Contains(t, failingSim(t, testkit.Config{}, func(_ testing.TB, s *testkit.Sim) {
		p := s.Serve(echo(), loop.ConnConfig{})
		p.CloseWrite()
		p.Send("late")
	}), "Send on a Peer that has closed")
	assert.Contains(t, failingSim(t, testkit.Config{MaxSteps: 100, WholeIO: true}, func(_ testing.TB, s *testkit.Sim) {
		pour := func(c *loop.Conn, writable bool) {
			if writable {
				_, _ = c.Write(make([]byte, 256<<10))
			}
		}
		s.Serve(&loop.Handler{OnOpen: func(c *loop.Conn) { pour(c, true) }, OnWritable: pour}, loop.ConnConfig{}).Receive()
	}), "the other end is still sending")
}

// splits returns every way in which Feed cuts an input of n bytes, as a set of lists of sizes.
func splits(t *testing.T, n int) map[string]bool {
	ways := map[string]bool{}
	input := strings.Repeat("x", n)
	assert.Equal(t, input, testkit.Feed(t, input, loop.ConnConfig{}, func(*loop.Loop) *loop.Handler {
		var sizes []rune
		return &loop.Handler{
			OnData:  func(c *loop.Conn, in []byte) int { sizes = append(sizes, rune(len(in))); return echo().OnData(c, in) },
			OnClose: func(*loop.Conn, error) { ways[string(sizes)] = true },
		}
	}))
	return ways
}

func TestFeedCutsAShortInputEveryWay(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds under the race detector, on one goroutine")
	}
	for n, want := range map[int]int{0: 1, 1: 1, 2: 2, 5: 16, 12: 2048} {
		assert.Len(t, splits(t, n), want, n)
	}
}

func TestFeedCutsALongInputAtEveryPlaceAndIntoBytes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds under the race detector, on one goroutine")
	}
	const n = 100
	ways := splits(t, n)
	assert.True(t, ways[strings.Repeat("\x01", n)])
	for cut := rune(1); cut < n; cut++ {
		assert.True(t, ways[string([]rune{cut, n - cut})], cut)
	}
	assert.InDelta(t, 2048, len(splits(t, 5000)), 512)
}

func TestFeedShowsTheCutThatChangesTheAnswer(t *testing.T) {
	feed := func(onData func(*loop.Conn, []byte) int) string {
		return failing(t, func(t testing.TB) {
			testkit.Feed(t, "a\r\nb", loop.ConnConfig{}, func(*loop.Loop) *loop.Handler { return &loop.Handler{OnData: onData} })
		})
	}
	log := feed(func(c *loop.Conn, in []byte) int {
		_, _ = c.Write(bytes.ReplaceAll(in, []byte("\r\n"), []byte("|")))
		return len(in)
	})
	assert.Contains(t, log, `fed as ["a\r" "\nb"]`)
	assert.Contains(t, log, `the handler wrote "a\r\nb", but given the input whole it wrote "a|b"`)
	assert.Contains(t, log, "replay: EDDY_TAPE=v1:2 ")

	assert.Contains(t, feed(func(c *loop.Conn, in []byte) int {
		if len(in) == 1 {
			_ = c.Close()
		}
		return len(in)
	}), "whether the handler closed")
	assert.Contains(t, feed(func(*loop.Conn, []byte) int { panic("boom") }), "boom")
	assert.Contains(t, failing(t, func(t testing.TB) { testkit.Feed(t, "", loop.ConnConfig{}, nil) }), "newHandler is nil")
}

func TestFeedGivesTheHandlerItsLoop(t *testing.T) {
	testkit.Feed(t, "ab", loop.ConnConfig{}, func(l *loop.Loop) *loop.Handler {
		return &loop.Handler{OnOpen: func(*loop.Conn) { require.True(t, l.InLoop()) }}
	})
}

func TestAServedHandlerHearsOfAFailedHandshake(t *testing.T) {
	var failure error
	server, _ := testcert.Pair(t)
	p := testkit.New(t).Serve(&loop.Handler{OnHandshakeError: func(_ *loop.Conn, err error) { failure = err }}, loop.ConnConfig{TLS: server})
	p.Send("GET / HTTP/1.1\r\n\r\n")
	assert.ErrorContains(t, failure, "does not look like a TLS handshake")
}
