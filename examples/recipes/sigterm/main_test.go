package main

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

const logged = `starting job 1
shutting down
finished job 1
starting job 2
finished job 2
no job was cut short
`

func TestASignalLetsEveryJobFinish(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		program := servetest.Run(t)
		rest := program.Logged("starting job 1")
		rest += program.Signal(sig) + program.Wait()
		for line := range strings.Lines(logged) {
			assert.Contains(t, rest, line)
		}
		assert.Equal(t, strings.Count(rest, "starting"), strings.Count(rest, "finished"))
	})
}

func TestAJobThatThereIsNoTimeForFailsTheShutdown(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("worker")
	jobs, err := executor.NewQueue[int](e, 3)
	require.NoError(t, err)
	for job := range 3 {
		require.NoError(t, jobs.TryPut(job))
	}
	executor.Spawn(t.Context(), e, func(ctx context.Context) error { return work(ctx, e, jobs) })
	report, err := testkit.Await(s, e.ShutdownGracefully(0, 1500*time.Millisecond))
	require.ErrorIs(t, err, executor.ErrCutShort)
	assert.Equal(t, 1, report.Dropped)
}
