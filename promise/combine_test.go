package promise_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

// inputs returns three promises on executors of their own, and their futures.
func inputs(t *testing.T) (ps []*source, fs []*future) {
	for range 3 {
		p := promise.New[int](start(t, executor.Config{}))
		ps, fs = append(ps, p), append(fs, p.Future())
	}
	return ps, fs
}

// A combined is the future of a combinator, whatever its type.
type combined interface {
	Cancel() bool
	Executor() promise.Executor
}

type combinator = func(ex promise.Executor, fs ...*future) combined

var combinators = map[string]combinator{
	"All":     func(ex promise.Executor, fs ...*future) combined { return promise.All(ex, fs...) },
	"Any":     func(ex promise.Executor, fs ...*future) combined { return promise.Any(ex, fs...) },
	"Race":    func(ex promise.Executor, fs ...*future) combined { return promise.Race(ex, fs...) },
	"Settled": func(ex promise.Executor, fs ...*future) combined { return promise.Settled(ex, fs...) },
}

func TestAllGivesValuesInTheOrderOfItsInputs(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ps, fs := inputs(t)
		ps[1].Resolve(20)
		all := promise.All(e, fs...)
		clear(fs) // the caller's slice is the caller's
		ps[2].Resolve(30)
		assert.ErrorIs(t, errOf(all), promise.ErrPending)
		ps[0].Resolve(10)
		assert.Equal(t, []int{10, 20, 30}, valueOf(t, all))
	})
}

// Guarantee P5.
func TestAllAndRaceFailAtTheFirstFailureAndCancelNothing(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ps, fs := inputs(t)
		all, race := promise.All(e, fs...), promise.Race(e, fs...)
		ps[1].Reject(errBoom)
		assert.Same(t, errBoom, errOf(all))
		assert.Same(t, errBoom, errOf(race))
		assert.False(t, fs[0].IsDone() || fs[2].IsDone())
	})
}

// Guarantee P5.
func TestAnyTakesTheFirstSuccessAndCancelsNothing(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ps, fs := inputs(t)
		first, race := promise.Any(e, fs...), promise.Race(e, fs[1:]...)
		ps[0].Reject(errBoom)
		assert.ErrorIs(t, errOf(first), promise.ErrPending)
		ps[2].Resolve(30)
		assert.Equal(t, 30, valueOf(t, first))
		assert.Equal(t, 30, valueOf(t, race))
		assert.False(t, fs[1].IsDone())
	})
}

func TestAnyAndSettledKeepEveryErrorInOrder(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		ps, fs := inputs(t)
		first, settled := promise.Any(e, fs[:2]...), promise.Settled(e, fs...)
		ps[1].Reject(errOther)
		ps[0].Reject(errBoom)
		assert.Equal(t, errors.Join(errBoom, errOther), errOf(first))
		assert.ErrorIs(t, errOf(settled), promise.ErrPending)
		ps[2].Resolve(30)
		assert.Equal(t, []promise.Outcome[int]{{Err: errBoom}, {Err: errOther}, {Value: 30}}, valueOf(t, settled))
	})
}

func TestCombiningNothingCompletesAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T, e *executor.Executor) {
		assert.Empty(t, valueOf(t, promise.All[int](e)))
		assert.Empty(t, valueOf(t, promise.Settled[int](e)))
		assert.ErrorContains(t, errOf(promise.Any[int](e)), "fs is empty")
		assert.ErrorContains(t, errOf(promise.Race[int](e)), "fs is empty")
	})
}

// Guarantees P2, P5.
func TestCancelingACombinationLeavesItsInputsAlone(t *testing.T) {
	forEach(t, combinators, func(t *testing.T, e *executor.Executor, combine combinator) {
		_, fs := inputs(t)
		f := combine(e, fs...)
		assert.Same(t, e, f.Executor())
		assert.True(t, f.Cancel())
		for _, input := range fs {
			assert.ErrorIs(t, errOf(input), promise.ErrPending)
		}
	})
}
