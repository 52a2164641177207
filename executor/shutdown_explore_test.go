package executor_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// A shop takes orders in every way that a shutdown has to wait for. Each ends up as a row in its database, by way of a
// batcher and, for some, of the state of an actor.
type shop struct {
	sim      *testkit.Sim
	members  *group.Group[*executor.Executor]
	rows     *executor.Batcher[int]
	till     *executor.Actor[[]int]
	baskets  *executor.Directory[[]int]
	accepted []int
	written  []int // to the database, which stores them when it is closed
	stored   []int
}

func newShop(t testing.TB, s *testkit.Sim) *shop {
	sh := &shop{sim: s}
	var err error
	sh.members, err = group.New(2, func(i int) (*executor.Executor, error) {
		return s.ExecutorWith(executor.Config{Name: strconv.Itoa(i), Logger: silent}), nil
	})
	require.NoError(t, err)
	_, err = sh.members.OnStop(func(context.Context) error {
		sh.stored = slices.Clone(sh.written)
		return nil
	})
	require.NoError(t, err)
	home := sh.members.At(0)
	sh.rows, err = executor.NewBatcher(home, executor.BatcherConfig{MaxItems: 2, MaxAge: time.Hour}, func(ctx context.Context, rows []int) error {
		err := sleep(ctx, home, sh.moment())
		if err == nil {
			sh.written = append(sh.written, rows...)
		}
		return err
	})
	require.NoError(t, err)
	sh.till = executor.NewActorAsync(sh.members.At(1),
		func(context.Context, *executor.Actor[[]int]) (*[]int, error) { return new([]int), nil }, sh.save, executor.ActorConfig{})
	sh.baskets, err = executor.NewDirectory(sh.members, executor.DirectoryConfig[[]int]{
		MaxLive: 2 * s.Choose(2),
		Init: func(ctx context.Context, _ string, self *executor.Actor[[]int]) (*[]int, error) {
			return new([]int), sleep(ctx, self.Executor(), sh.moment())
		},
		OnStop: func(ctx context.Context, _ string, orders *[]int, cause error) error {
			return sh.save(ctx, orders, cause)
		},
	})
	require.NoError(t, err)
	return sh
}

func (sh *shop) moment() time.Duration { return time.Duration(sh.sim.Choose(3)) * time.Second }

func (sh *shop) save(ctx context.Context, orders *[]int, _ error) error {
	for _, order := range *orders {
		if err := sh.insert(ctx, order); err != nil {
			return err
		}
	}
	return nil
}

// insert returns once the batcher has accepted or refused the order.
func (sh *shop) insert(ctx context.Context, order int) error {
	if f := sh.rows.Add(ctx, order); f.IsDone() {
		return errOf(f.Result())
	}
	return nil
}

func (sh *shop) take(order int) {
	accept := func(err error) error {
		if err == nil {
			sh.accepted = append(sh.accepted, order)
		}
		return err
	}
	keep := func(orders *[]int) { *orders = append(*orders, order) }
	switch e := sh.members.Next(); sh.sim.Choose(4) {
	case 0:
		_ = accept(sh.till.Tell(keep))
	case 1:
		_ = accept(sh.baskets.Tell(strconv.Itoa(sh.sim.Choose(4)), keep))
	case 2:
		_ = accept(sh.insert(context.Background(), order))
	default:
		if e.State() >= executor.Closed {
			return
		}
		sh.accepted = append(sh.accepted, order)
		scheduled.Retry(e, scheduled.RetryConfig{}, func(attempt int) *promise.Future[struct{}] {
			return promise.Map(scheduled.Sleep(e, sh.moment()), func(done struct{}) (struct{}, error) {
				if attempt == 1 {
					return done, errBoom
				}
				sh.written = append(sh.written, order)
				return done, nil
			})
		})
	}
}

// Guarantees A7, B2, S1, S2, S6, S10, S11.
func TestAShutdownThatSucceedsHasStoredAllThatWasAccepted(t *testing.T) {
	outcomes := map[bool]int{}
	testkit.Explore(t, testkit.Config{Runs: 1500}, func(t testing.TB, s *testkit.Sim) {
		sh := newShop(t, s)
		services := []executor.Service{sh.members, sh.members, sh.members.At(0), sh.members.At(1)}
		var hurried bool // stop hooks may have run before the whole group was quiet
		var early []int  // were accepted before any shutdown
		for order := range 8 {
			sh.take(order)
			if order == 4 {
				early = slices.Clone(sh.accepted)
			}
			for range s.Choose(6) {
				s.Step()
			}
			if order >= 4 && s.Choose(2) == 0 {
				timeout := []time.Duration{time.Minute, 8 * time.Second, time.Second}[s.Choose(3)]
				service := s.Choose(4)
				hurried = hurried || timeout < time.Minute || service >= 2
				services[service].ShutdownGracefully(time.Duration(s.Choose(2))*time.Second, timeout)
			}
		}
		_, err := testkit.Await(s, sh.members.ShutdownGracefully(0, time.Minute))
		outcomes[err == nil]++
		if err == nil {
			assert.ElementsMatch(t, sh.accepted, sh.written)
		}
		if err == nil && !hurried {
			assert.Subset(t, sh.stored, early)
		}
	})
	assert.Positive(t, outcomes[true])
	assert.Positive(t, outcomes[false])
}
