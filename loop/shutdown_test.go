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
				require.True(t, string(got) == text, "got %d bytes of %d", len(got), len(text))
			})
		})
	}
}
