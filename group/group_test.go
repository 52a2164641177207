package group_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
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

type executors = group.Group[*executor.Executor]

var errMember = errors.New("no such member")

// newExecutors returns a group that ends with the test.
func newExecutors(t *testing.T, n int, cfg executor.Config, opts ...group.Option) *executors {
	t.Helper()
	g, err := group.NewExecutors(n, cfg, opts...)
	require.NoError(t, err)
	t.Cleanup(func() { <-g.ShutdownNow().Done() })
	return g
}

func plainMember(int) (*executor.Executor, error) { return executor.New(executor.Config{}) }

// busyFor gives s a task that takes d.
func busyFor(t *testing.T, s executor.Service, d time.Duration) {
	t.Helper()
	require.NoError(t, s.Execute(func() { time.Sleep(d) }))
	synctest.Wait()
}

// currentMember returns the index of the member that the caller is on, or -1.
func currentMember(g *executors) int {
	for i, e := range g.All() {
		if e.InLoop() {
			return i
		}
	}
	return -1
}

// Guarantee G1.
func TestSizeZeroIsEddyLoopsOrElseGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	for env, want := range map[string]int{"": 7, "  ": 7, "3": 3, " 5\r\n": 5} {
		t.Setenv("EDDY_LOOPS", env)
		assert.Equal(t, want, newExecutors(t, 0, executor.Config{}).Len(), "EDDY_LOOPS=%q", env)
		assert.Equal(t, 2, newExecutors(t, 2, executor.Config{}).Len())
	}
}

// Guarantee G1.
func TestABadSizeIsNamed(t *testing.T) {
	_, err := group.New(-1, plainMember)
	assert.ErrorContains(t, err, "size -1 is negative")
	for _, env := range []string{"many", "0", "-2", "1.5"} {
		t.Setenv("EDDY_LOOPS", env)
		_, err := group.New(0, plainMember)
		assert.ErrorContains(t, err, fmt.Sprintf("EDDY_LOOPS is %q", env))
	}
}

func TestABadArgumentToNewIsNamed(t *testing.T) {
	type embedding struct{ *executor.Executor }
	errOf := func(_ executor.Service, err error) error { return err }
	noFunction := group.WithChooser(func(int, func(int) int) func() int { return nil })
	for _, tc := range []struct {
		err  error
		want string
	}{
		{errOf(group.New[group.Member](1, nil)), "newMember is nil"},
		{errOf(group.New(1, plainMember, nil)), "opts[0] is nil"},
		{errOf(group.New(1, plainMember, group.WithChooser(nil))), "WithChooser is nil"},
		{errOf(group.New(1, plainMember, noFunction)), "chooser returned a nil function"},
		{errOf(group.NewExecutors(1, executor.Config{MaxPending: -1})), "member 0: executor: Config.MaxPending"},
		{errOf(group.New(1, func(int) (*executor.Executor, error) { return nil, nil })), "member 0 is nil"},
		{errOf(group.New(1, func(int) (group.Member, error) { return nil, nil })), "member 0 is nil"},
		{errOf(group.New(1, func(int) (*embedding, error) { return nil, nil })), "member 0 is nil"},
		{errOf(group.New(1, func(int) (embedding, error) { return embedding{}, nil })), "member 0 is nil"},
	} {
		assert.ErrorContains(t, tc.err, tc.want)
	}
}

// Guarantee G2.
func TestMembersBeforeAFailureAreShutDownAndAwaited(t *testing.T) {
	for _, panics := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var built []*executor.Executor
			newMember := func(i int) (*executor.Executor, error) {
				if i == 2 && panics {
					panic(errMember)
				} else if i == 2 {
					return nil, errMember
				}
				e, err := plainMember(i)
				require.NoError(t, err)
				built = append(built, e)
				return e, e.OnShutdown(func() { time.Sleep(time.Second) })
			}
			start := time.Now()
			if panics {
				assert.PanicsWithValue(t, errMember, func() { _, _ = group.New(4, newMember) })
			} else {
				g, err := group.New(4, newMember)
				assert.Nil(t, g)
				assert.ErrorIs(t, err, errMember)
				assert.ErrorContains(t, err, "member 2")
			}
			assert.Equal(t, time.Second, time.Since(start))
			require.Len(t, built, 2)
			for _, e := range built {
				assert.Equal(t, executor.Terminated, e.State())
			}
		})
	}
}

func TestMembersAreNumberedKnowTheirGroupAndStartIdle(t *testing.T) {
	for name, prefix := range map[string]string{"": "eddy", "worker": "worker"} {
		g := newExecutors(t, 3, executor.Config{Name: name})
		var names []string
		for i, e := range g.All() {
			names = append(names, e.Name())
			assert.Same(t, g.At(i), e)
			assert.Same(t, g, e.Parent())
			assert.Equal(t, executor.NotStarted, e.State())
		}
		assert.Equal(t, []string{prefix + "-0", prefix + "-1", prefix + "-2"}, names)
		assert.Panics(t, func() { g.At(3) })
	}
}

// Guarantee G3.
func TestEachKindOfWorkGoesToTheNextMemberAndStaysThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 5, executor.Config{})
		start := g.Now()
		var runs [5][]string // each member writes its own
		note := func(kind string) func() {
			return func() {
				i := currentMember(g)
				runs[i] = append(runs[i], fmt.Sprint(kind, " ", time.Since(start)))
			}
		}
		accepted := func(_ *scheduled.Timer, err error) { require.NoError(t, err) }
		require.NoError(t, g.Execute(note("task")))
		accepted(g.Schedule(1, note("once")))
		accepted(g.ScheduleAtFixedRate(2, 5, func() { note("rate")(); time.Sleep(time.Nanosecond) }))
		accepted(g.ScheduleWithFixedDelay(2, 5, func() { note("delay")(); time.Sleep(time.Nanosecond) }))
		require.NoError(t, g.NextExecutor().Execute(note("direct")))
		time.Sleep(10 * time.Nanosecond)
		require.NoError(t, g.Shutdown(t.Context()))
		assert.Equal(t, [5][]string{
			{"task 0s"}, {"once 1ns"}, {"rate 2ns", "rate 7ns"}, {"delay 2ns", "delay 8ns"}, {"direct 0s"},
		}, runs)
	})
}

// Guarantee P2.
func TestListenersRunOnTheMemberThatDidTheWork(t *testing.T) {
	g := newExecutors(t, 3, executor.Config{})
	for i := range 6 {
		worker := executor.Submit(g, func() (int, error) { return currentMember(g), nil })
		listener := promise.Map(worker, func(w int) ([2]int, error) { return [2]int{w, currentMember(g)}, nil })
		both, err := listener.Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, [2]int{i % 3, i % 3}, both)
	}
}

func TestInvokeSpreadsOverTheMembersAndAnyDoesNotWaitForTheSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := newExecutors(t, 3, executor.Config{}), time.Now()
		taking := func(d time.Duration) func() (int, error) {
			return func() (int, error) {
				time.Sleep(d)
				return currentMember(g), nil
			}
		}
		all, err := executor.InvokeAll(g, taking(30), taking(20), taking(10)).Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []promise.Outcome[int]{{Value: 0}, {Value: 1}, {Value: 2}}, all)
		assert.EqualValues(t, 30, time.Since(start))

		first, err := executor.InvokeAny(g, taking(30), taking(10), taking(20)).Await(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 1, first)
		assert.EqualValues(t, 40, time.Since(start))
	})
}

func TestStatsAreTheMembersSumWithTheWorstDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newExecutors(t, 3, executor.Config{MaxPending: 1, MeasureDelay: true, OnPanic: func(error) {}})
		assert.Zero(t, g.Stats())
		for i, d := range []time.Duration{30, 10} {
			e := g.At(i)
			busyFor(t, e, d)
			require.NoError(t, e.Execute(func() { panic(errMember) }))
			require.ErrorIs(t, e.Execute(func() {}), executor.ErrQueueFull)
			scheduled.Sleep(e, time.Hour)
		}
		assert.Equal(t, 2, g.Stats().Pending)
		time.Sleep(80 * time.Nanosecond)
		assert.Equal(t, executor.Stats{
			Completed: 4, Rejected: 2, Panics: 2, Timers: 2,
			Uptime: 160, Busy: 40, BusyFraction: 0.25, QueueDelay: 30, MaxQueueDelay: 30,
		}, g.Stats())
		busyFor(t, g.At(0), 0)
		busyFor(t, g.At(1), 0)
		assert.EqualValues(t, 2, g.Stats().Wakeups)
		assert.NoError(t, g.Shutdown(context.Background()))
	})
}
