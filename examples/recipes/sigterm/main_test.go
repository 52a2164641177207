package main

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

const logged = `starting job 1
shutting down
finished job 1
no job was cut short
`

func TestASignalLetsTheJobFinish(t *testing.T) {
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

func TestTheWorkerTakesNoJobOnceTheShutdownHasBegun(t *testing.T) {
	s := testkit.New(t)
	e, queue := s.Executor("worker"), make(chan int, 2)
	queue <- 1
	queue <- 2
	worker := executor.Spawn(t.Context(), e, func(ctx context.Context) error { return work(ctx, e, queue) })
	s.Advance(time.Millisecond)
	e.ShutdownGracefully(0, time.Minute)
	_, err := testkit.Await(s, worker)
	assert.NoError(t, err)
	assert.Len(t, queue, 1)
}
