package group_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// reportAfter checks that s terminates in exactly d, and returns its report.
func reportAfter(t *testing.T, s executor.Service, d time.Duration) executor.Report {
	t.Helper()
	start := time.Now()
	report, err := s.Terminated().Await(context.Background())
	if err != nil {
		require.ErrorIs(t, err, executor.ErrCutShort)
		require.True(t, report.TimedOut)
	}
	assert.Equal(t, d, time.Since(start))
	assert.Equal(t, executor.Terminated, s.State())
	return report
}

// Guarantees S5, S6.
func TestMembersCloseTogetherOneQuietPeriodAfterTheLastActivity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 3, executor.Config{})
		busyFor(t, g.At(0), 5)
		busyFor(t, g.At(1), 50)
		assert.Same(t, g.Terminated(), g.ShutdownGracefully(10, 100))
		time.Sleep(59 * time.Nanosecond)
		synctest.Wait()
		for _, e := range g.All() {
			assert.Equal(t, executor.ShuttingDown, e.State())
		}
		assert.Zero(t, reportAfter(t, g, 1))
		assert.Zero(t, g.At(2).Stats(), "it never needed a thread")
	})
}

// Guarantee S6.
func TestWorkThatHopsBetweenMembersIsNotCutOffEvenWithNoQuietPeriod(t *testing.T) {
	for range 20 {
		g, hops := newExecutors(t, 3, executor.Config{Unlocked: true}), 0
		var hop func()
		hop = func() {
			if hops++; hops < 200 {
				assert.NoError(t, g.Execute(hop))
			}
		}
		require.NoError(t, g.Execute(hop))
		require.NoError(t, g.Shutdown(t.Context()))
		require.Equal(t, 200, hops)
	}
}

// Guarantee S6.
func TestAHookMayHandWorkToAnyMember(t *testing.T) {
	for range 20 {
		g := newExecutors(t, 4, executor.Config{})
		var handed atomic.Int32
		for i, e := range g.All() {
			require.NoError(t, e.OnShutdown(func() { assert.NoError(t, g.At(3-i).Execute(func() { handed.Add(1) })) }))
		}
		require.NoError(t, g.Shutdown(t.Context()))
		require.EqualValues(t, 4, handed.Load())
	}
}

// Guarantees S3, S6.
func TestTheGroupsStateAndFutureFollowItsSlowestMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		busyFor(t, g.At(0), 0)
		assert.Equal(t, executor.NotStarted, g.State())
		busyFor(t, g.At(1), 50)
		assert.Equal(t, executor.Running, g.State())
		g.ShutdownGracefully(10, 20)
		assert.Equal(t, executor.ShuttingDown, g.State())

		reportAfter(t, g.At(0), 20)
		assert.Equal(t, executor.Closed, g.State())
		assert.ErrorIs(t, g.Execute(func() {}), executor.ErrShutdown)
		assert.True(t, reportAfter(t, g, 30).TimedOut)
	})
}

// Guarantees E3, S6.
func TestReportsAreSummed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 3, executor.Config{})
		for _, e := range g.All() {
			busyFor(t, e, 10)
			busyFor(t, e, time.Hour)
			scheduled.Sleep(e, time.Hour)
			executor.Go(t.Context(), e, func(ctx context.Context) (int, error) {
				<-ctx.Done()
				return 0, nil
			})
		}
		g.At(1).ShutdownGracefully(0, 0)
		assert.Same(t, g.Terminated(), g.ShutdownNow())
		assert.Equal(t, executor.Report{TimedOut: true, CanceledTimers: 3, Abandoned: 3, Dropped: 3}, reportAfter(t, g, 10))
	})
}

// A failingMember ends its shutdown with an error of its own.
type failingMember struct {
	*executor.Executor
	terminated *promise.Future[executor.Report]
}

func (m failingMember) Terminated() *promise.Future[executor.Report] { return m.terminated }

// Guarantee S6.
func TestErrorsAreJoined(t *testing.T) {
	errs := []error{errors.New("first"), nil, errors.New("third")}
	g, err := group.New(len(errs), func(i int) (failingMember, error) {
		e, err := plainMember(i)
		require.NoError(t, err)
		return failingMember{e, promise.Map(e.Terminated(), func(executor.Report) (executor.Report, error) {
			return executor.Report{AbortedChannels: 2}, errs[i]
		})}, nil
	})
	require.NoError(t, err)
	report, err := g.ShutdownGracefully(0, 0).Await(t.Context())
	assert.ErrorIs(t, err, errs[0])
	assert.ErrorIs(t, err, errs[2])
	assert.Equal(t, 6, report.AbortedChannels)
}

// Guarantees S1, P5.
func TestOnlyAValidAndShorterCallChangesAGroupsShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		_, err := g.ShutdownGracefully(2, 1).Result()
		assert.ErrorContains(t, err, "shorter than the quiet period")
		assert.False(t, g.Terminated().Cancel())
		assert.Equal(t, executor.NotStarted, g.State())

		g.ShutdownGracefully(50, 100)
		g.ShutdownGracefully(20, 100)
		g.ShutdownGracefully(70, 100)
		reportAfter(t, g, 20)
	})
}

// Guarantees S1, S6.
func TestAGroupAndItsMembersMayBeShutDownAtOnce(t *testing.T) {
	for range 30 {
		g := newExecutors(t, 3, executor.Config{})
		var wg sync.WaitGroup
		for _, e := range g.All() {
			wg.Go(func() { _ = e.Execute(func() { g.ShutdownGracefully(0, time.Hour) }) })
			wg.Go(func() { assert.NoError(t, e.Shutdown(t.Context())) })
			wg.Go(func() { assert.NoError(t, g.Shutdown(t.Context())) })
		}
		wg.Wait()
		require.Equal(t, executor.Terminated, g.State())
	}
}

// Guarantee S6.
func TestAGroupTerminatesWhenItsMembersAreShutDownOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		waited := make(chan error, 1)
		g.At(0).Terminated().OnComplete(func(executor.Report, error) {
			<-g.Terminated().Done()
			_, err := g.Terminated().Result()
			waited <- err
		})
		g.At(0).ShutdownGracefully(10, 10)
		g.At(1).ShutdownGracefully(30, 30)
		reportAfter(t, g, 30)
		assert.NoError(t, <-waited)
	})
}

// Guarantee P4.
func TestShutdownOnAMemberBeginsAndDoesNotBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 2, executor.Config{})
		_, err := executor.Submit(g, func() (int, error) { return 0, g.Shutdown(t.Context()) }).Await(t.Context())
		assert.ErrorIs(t, err, promise.ErrWouldBlock)
		assert.Zero(t, reportAfter(t, g, 0))
	})
}
