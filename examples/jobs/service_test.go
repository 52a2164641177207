package main

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

var errBusy = errors.New("busy")

// A fake is a remote on an executor of its own. A request takes effect when it arrives, and is answered after latency.
type fake struct {
	e       *executor.Executor
	latency func() time.Duration
	busy    func() bool

	held             map[int]bool
	taken, unguarded int // The second counts the calls that came without the lock.
}

func (f *fake) request(handle func() error) *reply {
	p := promise.New[struct{}](f.e)
	f.e.Dispatch(func() {
		err := handle()
		_, _ = f.e.Schedule(f.latency(), func() { p.Complete(struct{}{}, err) }) // f.e outlives the service
	})
	return p.Future()
}

func (f *fake) Lock(job int) *reply {
	return f.request(func() error {
		f.held[job] = true
		f.taken++
		return nil
	})
}

func (f *fake) Unlock(job int) *reply {
	return f.request(func() error {
		delete(f.held, job)
		return nil
	})
}

func (f *fake) Call(job int) *reply {
	return f.request(func() error {
		if !f.held[job] {
			f.unguarded++
		}
		if f.busy() {
			return errBusy
		}
		return nil
	})
}

// A world is a service that starts a job every 300 ms, and a remote that is at times slow and at times busy.
type world struct {
	*service
	sim  *testkit.Sim
	fake *fake
	out  strings.Builder
}

func newWorld(t testing.TB, s *testkit.Sim, timeout time.Duration) *world {
	w := &world{sim: s, fake: &fake{
		e: s.Executor("remote"), held: map[int]bool{},
		latency: func() time.Duration { return time.Duration(1+s.Choose(3)) * 100 * time.Millisecond },
		busy:    func() bool { return s.Choose(2) == 0 },
	}}
	w.service = &service{e: s.Executor("jobs"), remote: w.fake, timeout: timeout, log: log.New(&w.out, "", 0)}
	require.NoError(t, w.start(300*time.Millisecond))
	return w
}

func (w *world) takeSteps(n int) {
	w.sim.RunUntil("the steps to pass", func() bool { n--; return n < 0 })
}

// audit waits for the shutdown, and checks what must hold however that went.
func (w *world) audit(t testing.TB, terminated *promise.Future[executor.Report]) (executor.Report, error) {
	report, err := testkit.Await(w.sim, terminated)
	w.sim.Advance(time.Second)
	require.Empty(t, w.fake.held, "locks that were never released\n%s", &w.out)
	require.Zero(t, w.fake.unguarded, "calls without the lock")
	require.Equal(t, w.started, w.done+w.failed, "every job is counted\n%s", &w.out)
	return report, err
}

// manySteps takes the service past the end of its first job, while later ones run beside it.
const manySteps = 120

// Guarantees R3, R4.
func TestAShutdownAtAnyStepLetsEveryJobEndAndReleaseItsLock(t *testing.T) {
	var logs strings.Builder
	for steps := range manySteps {
		testkit.Explore(t, testkit.Config{Runs: 4, Seed: uint64(steps)}, func(t testing.TB, s *testkit.Sim) {
			w := newWorld(t, s, time.Second)
			w.takeSteps(steps)
			_, err := w.audit(t, w.e.ShutdownGracefully(0, time.Minute))
			require.NoError(t, err)
			require.NotContains(t, w.out.String(), executor.ErrShutdown.Error())
			require.True(t, strings.HasSuffix(w.out.String(), fmt.Sprintf("stopped: %d done, %d failed\n", w.done, w.failed)), &w.out)
			logs.WriteString(w.out.String())
		})
	}
	assert.Contains(t, logs.String(), "job 1 done")
	assert.Contains(t, logs.String(), "job 1 failed: context deadline exceeded")
}

// Guarantees R2, R3.
func TestATimeoutAtAnyStepReleasesTheLock(t *testing.T) {
	for timeout := 50 * time.Millisecond; timeout < 3*time.Second; timeout += 50 * time.Millisecond {
		testkit.Explore(t, testkit.Config{Runs: 4, Seed: uint64(timeout)}, func(t testing.TB, s *testkit.Sim) {
			w := newWorld(t, s, timeout)
			s.Advance(400 * time.Millisecond)
			_, err := w.audit(t, w.e.ShutdownGracefully(0, time.Minute))
			require.NoError(t, err)
			require.Equal(t, 2, w.fake.taken)
		})
	}
}

// Guarantee R4.
func TestAShutdownThatGivesUpAtAnyStepStillReleasesEveryLock(t *testing.T) {
	abandoned := 0
	for steps := range manySteps {
		testkit.Explore(t, testkit.Config{Runs: 4, Seed: uint64(steps)}, func(t testing.TB, s *testkit.Sim) {
			w := newWorld(t, s, time.Second)
			w.takeSteps(steps)
			graceful := s.Choose(2) == 1
			if !graceful {
				w.e.ShutdownNow()
			}
			report, err := w.audit(t, w.e.ShutdownGracefully(0, 150*time.Millisecond))
			if graceful && report.Abandoned > 0 {
				require.ErrorIs(t, err, executor.ErrCutShort)
			}
			abandoned += report.Abandoned
		})
	}
	assert.Positive(t, abandoned)
}

// Guarantee R4.
func TestAShutdownWithNoQuietPeriodWaitsForAJobThatIsBackingOff(t *testing.T) {
	s, calls := testkit.New(t), 0
	w := newWorld(t, s, time.Minute)
	w.fake.busy = func() bool { calls++; return calls < 4 }
	w.fake.latency = func() time.Duration { return 0 }
	s.Advance(time.Millisecond)
	require.Equal(t, 1, calls)
	_, err := w.audit(t, w.e.ShutdownGracefully(0, time.Minute))
	require.NoError(t, err)
	assert.Equal(t, "job 1 started\njob 1 done\nstopped: 1 done, 0 failed\n", w.out.String())
	assert.Equal(t, 4, calls)
}
