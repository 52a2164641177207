package manual

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

type account struct{ balance int }

func deposit(e *executor.Executor, amount int) *promise.Future[int] {
	open := func(*executor.Actor[account]) *account { return &account{balance: 100} }
	a := executor.NewActor(e, open, executor.ActorConfig{MaxMailbox: 1000})
	if err := a.Tell(func(s *account) { s.balance += amount }); err != nil {
		return promise.Rejected[int](e, err)
	}
	return executor.Ask(a, func(s *account) (int, error) { return s.balance, nil })
}

type stock struct{ left int }

func buy(ctx context.Context, a *executor.Actor[stock], charge func() *promise.Future[string]) *promise.Future[string] {
	return executor.AskAsync(ctx, a, func(ctx context.Context, s *stock) (string, error) {
		if s.left == 0 {
			return "", errors.New("sold out")
		}
		receipt, err := charge().Await(ctx) // The next buyer waits, and the executor does other work.
		if err == nil {
			s.left--
		}
		return receipt, err
	})
}

type worker struct{}

type boss struct{ worker *executor.Actor[worker] }

func newBoss(e *executor.Executor) *executor.Actor[boss] {
	return executor.NewActorAsync(e, func(_ context.Context, self *executor.Actor[boss]) (*boss, error) {
		w := executor.NewActor(e, func(*executor.Actor[worker]) *worker { return new(worker) }, executor.ActorConfig{
			Name: "worker", MaxRestarts: 5, RestartWindow: time.Minute, RestartDelay: 100 * time.Millisecond,
		})
		return &boss{w}, executor.Own(self, w, nil) // If the worker fails for good, so does the boss.
	}, nil, executor.ActorConfig{Name: "boss"})
}

type wallet struct{ Balance int }

func credit(ctx context.Context, d *executor.Directory[wallet], user string, amount int,
	save func(context.Context, string, *wallet) error,
) *promise.Future[int] {
	return executor.AskKeyAsync(ctx, d, user, func(ctx context.Context, w *wallet) (int, error) {
		next := wallet{Balance: w.Balance + amount}
		if err := save(ctx, user, &next); err != nil {
			return 0, err
		}
		*w = next // No message sees a balance that the store does not have.
		return w.Balance, nil
	})
}

func TestAnAskSeesTheTellBeforeIt(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	assert.Equal(t, 120, valueOf(t, s, deposit(e, 20)))
}

func TestTheLastItemIsSoldOnce(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	a := executor.NewActor(e, func(*executor.Actor[stock]) *stock { return &stock{left: 1} }, executor.ActorConfig{})
	charge := func() *promise.Future[string] {
		return executor.SubmitAfter(e, time.Second, func() (string, error) { return "receipt", nil })
	}
	first, second := buy(t.Context(), a, charge), buy(t.Context(), a, charge)
	assert.Equal(t, "receipt", valueOf(t, s, first))
	_, err := testkit.Await(s, second)
	assert.EqualError(t, err, "sold out")
}

func TestTheWorkerStopsWithItsBoss(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	b := newBoss(e)
	w := valueOf(t, s, executor.Ask(b, func(b *boss) (*executor.Actor[worker], error) { return b.worker, nil }))
	valueOf(t, s, b.Stop())
	assert.True(t, w.Stopped().IsDone())
}

func TestACrashLosesNoCreditThatWasAcknowledged(t *testing.T) {
	acknowledged := map[int]bool{}
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		e, stored := s.Executor("bank"), wallet{}
		d, err := executor.NewDirectory(e, executor.DirectoryConfig[wallet]{
			Init: func(context.Context, string, *executor.Actor[wallet]) (*wallet, error) { return new(stored), nil },
		})
		require.NoError(t, err)
		save := func(ctx context.Context, _ string, w *wallet) error {
			if _, err := scheduled.Sleep(e, time.Second).Await(ctx); err != nil {
				return err
			}
			if s.Choose(3) == 2 {
				return errors.New("the store is down")
			}
			stored = *w
			return nil
		}
		total := 0
		for range 3 {
			credit(context.Background(), d, "ann", 10, save).OnComplete(func(_ int, err error) {
				if err == nil {
					total += 10
				}
			})
		}
		s.Advance(time.Duration(s.Choose(8)) * time.Second / 2)
		s.Crash("bank")
		require.Equal(t, total, stored.Balance)
		acknowledged[total] = true
	})
	assert.Len(t, acknowledged, 4)
}
