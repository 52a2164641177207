package manual

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func takeJobs(g *group.PerChannel, addr string, jobs chan<- string) (*loop.Listener, error) {
	return g.Listen("local", addr, &loop.Handler{
		OnData: loop.Lines(1024, func(_ *loop.Conn, line []byte) {
			jobs <- string(line) // This blocks its own connection only.
		}),
	}, loop.ConnConfig{})
}

func TestAHandlerOfItsOwnThreadMayBlock(t *testing.T) {
	g, err := group.NewPerChannel(100, loop.Config{})
	require.NoError(t, err)
	jobs := make(chan string)
	ln, err := takeJobs(g, "", jobs)
	require.NoError(t, err)
	c, err := g.Dial(t.Context(), "local", ln.Addr().String(), nil, loop.ConnConfig{}).Await(t.Context())
	require.NoError(t, err)
	_, err = c.WriteString("resize\n")
	require.NoError(t, err)
	assert.Equal(t, "resize", <-jobs)
	assert.NoError(t, g.Shutdown(t.Context()))
}
