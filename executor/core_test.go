package executor_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

func coreOf(e *executor.Executor) seam.Core[executor.Service] {
	return seam.Of(e).Core
}

// A fakeIO stands where an event loop has its channels. Set its fields before the executor starts.
type fakeIO struct {
	ready        func() bool
	serve, flush func()
	budget       time.Duration
	releaseAt    seam.Stage // when the one channel closes, if there is one
	closeErr     error

	e      *executor.Executor
	stages journal[seam.Stage]
}

func (io *fakeIO) Deadline() time.Duration { return seam.Never }
func (*fakeIO) Describe(int) []string      { return nil }
func (io *fakeIO) Poll() bool              { return io.ready() }
func (io *fakeIO) Flush()                  { io.flush() }

func (io *fakeIO) Serve() time.Duration {
	io.serve()
	return io.budget
}

func (io *fakeIO) Shutdown(stage seam.Stage) {
	io.stages.add(stage)
	if stage == io.releaseAt {
		coreOf(io.e).RemoveChannel()
	}
}

func (io *fakeIO) Close() (aborted int, err error) {
	if io.releaseAt == seam.Aborting {
		aborted = 1
	}
	return aborted, io.closeErr
}

func withIO(t *testing.T, body func(t *testing.T, e *executor.Executor, io *fakeIO)) {
	t.Helper()
	io := &fakeIO{ready: func() bool { return false }, serve: nothing, flush: nothing, budget: seam.MinTaskBudget}
	var cfg executor.Config
	seam.Of(&cfg).IO = io
	bubble(t, cfg, func(t *testing.T, e *executor.Executor) {
		io.e = e
		body(t, e, io)
	})
}

func TestATurnTakesItsPhasesInOrder(t *testing.T) {
	withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
		var log journal[string]
		io.serve, io.flush = log.task("I/O"), log.task("flush")
		release := occupy(t, e)
		require.NoError(t, e.AfterTurn(log.task("ending")))
		require.NoError(t, e.Execute(log.task("task")))
		require.NoError(t, errOf(e.Schedule(0, log.task("timer"))))
		release()
		assert.Equal(t, []string{"I/O", "flush", "I/O", "timer", "task", "ending", "flush"}, log.settled())
	})
}

// Guarantees E6, S3.
func TestIOThatNeverRunsDryStarvesNeitherTasksNorShutdown(t *testing.T) {
	withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
		io.ready = func() bool { return true }
		io.serve = func() {
			coreOf(e).NoteActivity()
			time.Sleep(7 * time.Millisecond)
		}
		value(t, executor.Submit(e, one))
		value(t, executor.SubmitAfter(e, 20*time.Millisecond, one))
		assert.True(t, reportOf(t, e.ShutdownGracefully(10*time.Millisecond, time.Second)).TimedOut)
	})
}

// Guarantee E6.
func TestTasksGiveWayToIOWhenItsBudgetIsSpent(t *testing.T) {
	withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
		var log journal[rune]
		io.serve, io.budget = log.task('|'), 4
		release := occupy(t, e)
		for range 10 {
			require.NoError(t, e.Execute(func() {
				log.add('x')
				time.Sleep(time.Nanosecond)
			}))
		}
		release()
		pass(10)
		assert.Equal(t, "||xxxx|xxxx|xx", string(log.all()))
	})
}

// Guarantee S3.
func TestAChannelKeepsTheExecutorOpenThroughTheStages(t *testing.T) {
	for _, tc := range []struct {
		stages []seam.Stage
		after  time.Duration
		report executor.Report
	}{
		{[]seam.Stage{seam.Draining, seam.ClosingChannels}, 10, executor.Report{}},
		{
			[]seam.Stage{seam.Draining, seam.ClosingChannels, seam.Aborting}, 100,
			executor.Report{TimedOut: true, AbortedChannels: 1},
		},
	} {
		withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
			io.releaseAt = slices.Max(tc.stages)
			require.NoError(t, coreOf(e).AddChannel())
			coreOf(e).Wake()
			assert.Equal(t, 1, coreOf(e).Load())
			e.ShutdownGracefully(10, 100)
			assert.Equal(t, tc.report, terminatesAfter(t, e, tc.after))
			assert.Equal(t, tc.stages, io.stages.all())
			assert.ErrorIs(t, coreOf(e).AddChannel(), executor.ErrShutdown)
		})
	}
}

func TestAnErrorInClosingIOFailsTheShutdown(t *testing.T) {
	withIO(t, func(t *testing.T, e *executor.Executor, io *fakeIO) {
		io.closeErr = errBoom
		assert.ErrorIs(t, e.Shutdown(t.Context()), errBoom)
		assert.Equal(t, executor.Terminated, e.State())
	})
}

type tracer struct{ journal[string] }

func (*tracer) Complain(what string) { panic(what) }

func (tr *tracer) Trace(kind seam.Kind, _ func() bool) func() {
	tr.add("made " + string(kind))
	return tr.task("running " + string(kind))
}

func TestATracerHearsOfWorkWhenItIsMadeAndWhenItRuns(t *testing.T) {
	var cfg executor.Config
	tr := new(tracer)
	seam.Of(&cfg).Tracer = tr
	bubble(t, cfg, func(t *testing.T, e *executor.Executor) {
		require.NoError(t, e.AfterTurn(tr.task("body")))
		synctest.Wait()
		e.Dispatch(tr.task("body"))
		assert.Equal(t,
			[]string{"made task", "running task", "body", "made listener", "running listener", "body"}, tr.settled())
	})
}
