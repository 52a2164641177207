package manual

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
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
