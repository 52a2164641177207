package loop_test

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

// Guarantees E3, T1, C4.
func TestALoopDoesWhatItsStrategyAskedForWhateverTheAnswer(t *testing.T) {
	closing := func(c *loop.Conn) func() { return func() { _ = c.Close() } }
	for name, act := range map[string]func(c *loop.Conn){
		"timer":     func(c *loop.Conn) { _, _ = c.Loop().Schedule(time.Millisecond, closing(c)) },
		"AfterTurn": func(c *loop.Conn) { _ = c.Loop().AfterTurn(closing(c)) },
		"Execute":   func(c *loop.Conn) { _ = c.Loop().Execute(closing(c)) },
		"Close":     func(c *loop.Conn) { _ = c.Close() },
		"Write":     func(c *loop.Conn) { _, _ = c.WriteString("x") },
	} {
		for _, answer := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", answer), func(t *testing.T) {
				var opened *loop.Conn // the loop's own
				l, err := loop.New(loop.Config{Select: func(time.Duration) bool {
					if opened != nil {
						act(opened)
						opened = nil
					}
					return answer
				}})
				require.NoError(t, err)
				defer func() { <-l.ShutdownNow().Done() }()
				ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnOpen: func(c *loop.Conn) { opened = c }}, loop.ConnConfig{})
				require.NoError(t, err)

				nc, err := net.Dial("tcp", ln.Addr().String())
				require.NoError(t, err)
				defer func() { assert.NoError(t, nc.Close()) }()
				require.NoError(t, nc.SetDeadline(time.Now().Add(conformance.Patience)))
				if _, err = nc.Read(make([]byte, 1)); name == "Write" {
					assert.NoError(t, err)
				} else {
					assert.ErrorIs(t, err, io.EOF)
				}
			})
		}
	}
}
