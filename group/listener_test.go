package group_test

import (
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// Guarantees C19, C20.
func TestAServersListenersShareMaxConnsAndDrainTogether(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		open, most, served := 0, 0, 0
		h := &loop.Handler{
			OnOpen: func(c *loop.Conn) {
				open, served = open+1, served+1
				most = max(most, open)
				release, stays := c.Hold(), served > 6
				_, err := c.Loop().Schedule(time.Second, func() {
					if release(); !stays {
						assert.NoError(t, c.Close())
					}
				})
				assert.NoError(t, err)
			},
			OnClose: func(_ *loop.Conn, err error) {
				open--
				assert.NoError(t, err)
			},
		}
		workers, clients := s.Loops("server", 3), s.Loop("client")
		ln, err := group.Server{Workers: workers, Handler: h, ReusePort: true, MaxConns: 2}.Listen("tcp", ":80")
		require.NoError(t, err)
		ln.PauseAccept()
		for range 8 {
			clients.Dial(t.Context(), "tcp", "server:80", nil, loop.ConnConfig{})
		}
		s.Advance(time.Minute)
		require.Zero(t, served)
		ln.ResumeAccept()
		s.Advance(time.Minute)
		require.Equal(t, []int{8, 2}, []int{served, most})

		_, err = testkit.Await(s, ln.Drain(time.Minute))
		require.NoError(t, err)
		require.Zero(t, workers.Stats().Channels)
		require.Equal(t, executor.Running, workers.State())
	})
}

func TestAServerAdoptsTheFilesOfAnother(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a socket cannot be inherited as a file")
	}
	old := startServer(t, group.Server{Workers: loopsNamed(t, "old", 1)})
	files, err := old.Files()
	require.NoError(t, err)
	_, err = old.Drain(time.Minute).Await(t.Context())
	require.NoError(t, err)
	defer files[0].Close()
	inherited := func() net.Listener {
		nl, err := net.FileListener(files[0])
		require.NoError(t, err)
		return nl
	}
	client, server := clientOf(t, old.Addr()), group.Server{Workers: loopsNamed(t, "n", 1), Handler: naming}
	_, err = server.Adopt(inherited())
	require.NoError(t, err)
	assert.Equal(t, "n-0", servedBy(t, client))

	_, err = server.Adopt()
	assert.ErrorContains(t, err, "no listener")
	nl := inherited()
	_, err = group.Server{}.Adopt(nl)
	assert.ErrorContains(t, err, "Workers is nil")
	assert.ErrorIs(t, nl.Close(), net.ErrClosed)
}
