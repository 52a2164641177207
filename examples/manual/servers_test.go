package manual

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func lookUp(find func(context.Context, []byte) (string, error)) *loop.Handler {
	return &loop.Handler{OnData: loop.Lines(1024, func(c *loop.Conn, key []byte) {
		release := c.Hold()
		executor.Go(context.Background(), c.Loop(), func(ctx context.Context) (string, error) {
			return find(ctx, key)
		}).OnComplete(func(value string, err error) {
			defer release()
			if err != nil {
				c.Abort(err)
			}
			_, _ = fmt.Fprintf(c, "%s is %s\n", key, value) // OnClose hears of a failure.
		})
	})}
}

func TestADrainWaitsForAReplyThatComesLater(t *testing.T) {
	s := testkit.New(t)
	l := s.Loop("server")
	ln, err := l.Listen("tcp", ":80", lookUp(func(ctx context.Context, _ []byte) (string, error) {
		_, err := scheduled.Sleep(l, 30*time.Second).Await(ctx)
		return "blue", err
	}), loop.ConnConfig{})
	require.NoError(t, err)
	client, err := s.Dial("client", "server:80")
	require.NoError(t, err)
	client.Send("sky\n")
	valueOf(t, s, ln.Drain(time.Minute))
	assert.Equal(t, "sky is blue\n", client.Receive())
}
