package fit

import (
	"bufio"
	"context"
	"io"
	"net"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

// serveNATS greets a client and answers its pings.
func serveNATS(nc net.Conn) {
	_, err := io.WriteString(nc, "INFO {\"max_payload\":1024}\r\n")
	for lines := bufio.NewScanner(nc); err == nil && lines.Scan(); {
		if lines.Text() == "PING" {
			_, err = io.WriteString(nc, "PONG\r\n")
		}
	}
}

type natsDialer func(network, addr string) (net.Conn, error)

func (d natsDialer) Dial(network, addr string) (net.Conn, error) { return d(network, addr) }

func dialNATS(ctx context.Context, l *loop.Loop, addr string) (*nats.Conn, error) {
	dial := natsDialer(func(network, addr string) (net.Conn, error) { return l.DialContext(ctx, network, addr) })
	return nats.Connect(addr, nats.SetCustomDialer(dial), nats.Timeout(patience), nats.NoReconnect())
}

func TestNATSConnectsInARoutineButFlushHoldsTheLoop(t *testing.T) {
	addr, l := listen(t, serveNATS), newLoop(t)
	var c *nats.Conn
	require.NoError(t, inRoutine(t, l, func(ctx context.Context) (err error) {
		c, err = dialNATS(ctx, l, addr)
		return err
	}))
	defer c.Close()
	assert.True(t, c.IsConnected())
	holdsTheLoop(t, l, c.FlushWithContext)
}

func TestNATSFlushWorksOffTheLoop(t *testing.T) {
	addr := listen(t, serveNATS)
	offTheLoop(t, func(ctx context.Context, _ *testing.T, l *loop.Loop) error {
		c, err := dialNATS(ctx, l, addr)
		if err != nil {
			return err
		}
		defer c.Close()
		if err := c.Publish("subject", []byte("a")); err != nil {
			return err
		}
		return c.FlushTimeout(patience)
	})
}
