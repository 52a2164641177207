package loop_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// A shutdown finds a connection in a transfer, and tells the loop a turn later. By then the peer may have made room,
// and the producer has yet to go on.
//
// Guarantees C13, R4.
func TestAShutdownSparesATransferThatIsBetweenTwoWrites(t *testing.T) {
	const piece = 1 << 10
	text := conformance.Noise(12 * piece)
	var writeFrom func(c *loop.Conn, at int)
	writeFrom = func(c *loop.Conn, at int) {
		if _, err := c.WriteString(text[at:][:piece]); err == nil && at+piece < len(text) {
			c.Flush().OnComplete(func(struct{}, error) { writeFrom(c, at+piece) })
		}
	}
	for name, producer := range map[string]*loop.Handler{
		"a listener of Flush": {OnOpen: func(c *loop.Conn) { writeFrom(c, 0) }},
		"a routine": loop.Serve(func(ctx context.Context, nc net.Conn) error {
			return errors.Join(errOf(io.WriteString(nc, text)), executor.Yield(ctx))
		}),
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Explore(t, testkit.Config{WholeIO: true, Network: testkit.Network{Buffer: piece}}, func(t testing.TB, s *testkit.Sim) {
				server, client := s.Loop("server"), s.Loop("client")
				ln, err := server.Listen("tcp", ":0", producer, loop.ConnConfig{MaxOutput: 2 * piece, HighWater: piece, LowWater: piece})
				require.NoError(t, err)
				var got []byte
				var closed bool
				client.Dial(t.Context(), "tcp", ln.Addr().String(), &loop.Handler{
					OnData: func(_ *loop.Conn, in []byte) int {
						got = append(got, in...)
						server.ShutdownGracefully(0, time.Hour)
						return len(in)
					},
					OnClose: func(*loop.Conn, error) { closed = true },
				}, loop.ConnConfig{})
				s.RunUntil("the close", func() bool { return closed })
				require.Len(t, got, len(text))
				require.Equal(t, text, string(got))
			})
		})
	}
}

// The same goes for the paused source of a transfer, which may be resumed in that turn.
//
// Guarantee C13.
func TestAShutdownSparesARelayWhoseSourceHasJustResumed(t *testing.T) {
	const piece, quiet = 1 << 10, time.Second
	text := conformance.Noise(12 * piece)
	cfg := testkit.Config{WholeIO: true, Network: testkit.Network{Buffer: piece}}
	testkit.Explore(t, cfg, func(t testing.TB, s *testkit.Sim) {
		relay, ends := s.Loop("relay"), s.Loop("ends")
		var got []byte
		var closed bool
		sink, err := ends.Listen("tcp", ":0", &loop.Handler{
			OnOpen: func(c *loop.Conn) {
				c.PauseRead()
				require.NoError(t, errOf(ends.Schedule(quiet, c.ResumeRead)))
			},
			OnData: func(_ *loop.Conn, in []byte) int {
				got = append(got, in...)
				return len(in)
			},
			OnClose: func(*loop.Conn, error) { closed = true },
		}, loop.ConnConfig{})
		require.NoError(t, err)
		source, err := ends.Listen("tcp", ":0", &loop.Handler{
			OnOpen: func(c *loop.Conn) { require.NoError(t, errOf(c.WriteString(text))) },
		}, loop.ConnConfig{})
		require.NoError(t, err)

		var in, out *loop.Conn
		relay.Dial(t.Context(), "tcp", sink.Addr().String(), &loop.Handler{
			OnOpen:     func(c *loop.Conn) { out = c },
			OnWritable: func(*loop.Conn, bool) { followWritability(in, out) },
		}, loop.ConnConfig{HighWater: piece, LowWater: piece})
		s.RunUntil("the sink", func() bool { return out != nil })
		relay.Dial(t.Context(), "tcp", source.Addr().String(), &loop.Handler{
			OnOpen: func(c *loop.Conn) { in = c },
			OnData: func(_ *loop.Conn, p []byte) int {
				require.NoError(t, errOf(out.Write(p)))
				followWritability(in, out)
				return len(p)
			},
		}, loop.ConnConfig{})
		s.RunUntil("the source", func() bool { return in != nil })

		relay.ShutdownGracefully(quiet, time.Hour)
		s.RunUntil("the close", func() bool { return closed })
		require.Len(t, got, len(text))
		require.Equal(t, text, string(got))
	})
}

func followWritability(in, out *loop.Conn) {
	if out.Writable() {
		in.ResumeRead()
	} else {
		in.PauseRead()
	}
}
