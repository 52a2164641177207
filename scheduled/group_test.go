package scheduled_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// Guarantee P5.
func TestTimeoutsOnAGroupsClockEndOnTimeWhileItsMemberIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := group.NewExecutors(1, executor.Config{})
		require.NoError(t, err)
		defer func() { <-g.ShutdownNow().Done() }()
		require.NoError(t, g.Execute(func() { time.Sleep(time.Hour) }))
		synctest.Wait()
		began := time.Now()

		ctx, cancel := scheduled.WithTimeout(t.Context(), g, time.Second)
		defer cancel()
		<-ctx.Done()
		assert.Equal(t, context.DeadlineExceeded, ctx.Err())
		assert.Equal(t, time.Second, time.Since(began))

		queued := executor.Submit(g.Next(), func() (int, error) { return 1, nil })
		_, err = scheduled.Timeout(g, queued, time.Second).Await(t.Context())
		assert.Same(t, scheduled.ErrTimeout, err)
		assert.Equal(t, 2*time.Second, time.Since(began))
		assert.ErrorIs(t, errOf(queued), promise.ErrCanceled)
	})
}

// Guarantee P5.
func TestATimeoutOnAGroupsClockAgreesWithItsInput(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		g := s.Loops("host", 2)
		p := promise.New[int](g.Next())
		_, err := g.Schedule(time.Second, func() { p.Resolve(1) })
		require.NoError(t, err)
		v, err := testkit.Await(s, scheduled.Timeout(g, p.Future(), time.Second))
		if _, input := p.Future().Result(); input != nil {
			assert.Same(t, scheduled.ErrTimeout, err)
		} else {
			assert.NoError(t, err)
			assert.Equal(t, 1, v)
		}
	})
}

// asked counts the calls of Err.
type asked struct {
	context.Context
	times int
}

func (a *asked) Err() error {
	a.times++
	return a.Context.Err()
}

func TestNestedTimeoutsKeepTheCauseAndAskTheirRootOnlyOnceEach(t *testing.T) {
	const depth = 20
	for name, clock := range map[string]func(*testkit.Sim) scheduled.Scheduler{
		"executor": func(s *testkit.Sim) scheduled.Scheduler { return s.Executor("e") },
		"group":    func(s *testkit.Sim) scheduled.Scheduler { return s.Loops("host", 2) },
		"wrapper":  func(s *testkit.Sim) scheduled.Scheduler { return onlyScheduler{s.Executor("e")} },
	} {
		for how, notice := range map[string]func(*testkit.Sim){"Err": func(*testkit.Sim) {}, "Done": (*testkit.Sim).RunUntilIdle} {
			t.Run(name+"/"+how, func(t *testing.T) {
				s := testkit.New(t)
				on := clock(s)
				parent, cancel := context.WithCancelCause(t.Context())
				root := &asked{Context: parent}
				nested := []context.Context{root}
				for i := range depth {
					ctx, stop := scheduled.WithTimeout(nested[i], on, time.Hour)
					t.Cleanup(stop)
					nested = append(nested, ctx)
				}
				root.times = 0
				cancel(errWhy)
				notice(s)
				assert.Equal(t, context.Canceled, nested[depth].Err())
				assert.Same(t, errWhy, context.Cause(nested[depth]))
				s.RunUntilIdle()
				assert.LessOrEqual(t, root.times, depth)
			})
		}
	}
}
