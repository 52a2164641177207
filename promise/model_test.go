package promise_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/promise"
)

// A call is one run of a callback, which is known by the step that added it.
type call struct {
	id      int
	outcome promise.Outcome[int]
}

// model is a promise written the obvious way.
type model struct {
	done, uncancelable    bool
	outcome               promise.Outcome[int]
	listeners             []int // those that have neither run nor been removed
	onCancel, onInterrupt []int
	calls                 []call
}

func (m *model) complete(v int, err error) bool {
	if m.done {
		return false
	}
	m.done, m.outcome = true, promise.Outcome[int]{Value: v, Err: err}
	return true
}

func (m *model) cancel() bool {
	switch {
	case m.done:
		return false
	case m.uncancelable:
		m.run(&m.onInterrupt, promise.Outcome[int]{})
		return false
	}
	m.run(&m.onCancel, promise.Outcome[int]{})
	return m.complete(0, promise.ErrCanceled)
}

func (m *model) run(ids *[]int, outcome promise.Outcome[int]) {
	for _, id := range *ids {
		m.calls = append(m.calls, call{id, outcome})
	}
	*ids = nil
}

func (m *model) remove(id int) bool {
	i := slices.Index(m.listeners, id)
	if i >= 0 {
		m.listeners = slices.Delete(m.listeners, i, i+1)
	}
	return i >= 0
}

// Guarantees P1, P2, P5.
func TestPromiseAgreesWithItsModel(t *testing.T) {
	for seed := range uint64(1000) {
		playPromise(t, seed)
	}
}

func playPromise(t *testing.T, seed uint64) {
	var (
		rng     = rand.New(rand.NewPCG(seed, 0))
		ex      manual
		p       = promise.New[int](&ex)
		f       = p.Future()
		m       = model{outcome: promise.Outcome[int]{Err: promise.ErrPending}}
		calls   []call
		handles [30]promise.Listener
	)
	for id := range handles {
		same := func(want, got bool) { require.Equal(t, want, got, "seed %d, step %d", seed, id) }
		hook := func() { calls = append(calls, call{id: id}) }
		switch rng.IntN(20) {
		case 0:
			same(m.complete(id, nil), p.Resolve(id))
		case 1:
			same(m.complete(0, errBoom), p.Reject(errBoom))
		case 2, 3:
			same(m.cancel(), f.Cancel())
		case 4:
			m.uncancelable = true
			same(!m.done, p.SetUncancelable())
		case 5, 6:
			p.OnCancel(hook)
			if m.onCancel = append(m.onCancel, id); m.outcome.Err == promise.ErrCanceled { //nolint:errorlint // exactly
				m.run(&m.onCancel, promise.Outcome[int]{})
			}
		case 7, 8:
			p.OnInterrupt(hook)
			m.onInterrupt = append(m.onInterrupt, id)
		case 9, 10, 11:
			victim := rng.IntN(id + 1)
			same(m.remove(victim), handles[victim].Remove())
		case 12, 13:
			if ex.runAll(); m.done {
				m.run(&m.listeners, m.outcome)
			}
		case 14:
			select {
			case <-f.Done():
				same(m.done, true)
			default:
				same(m.done, false)
			}
		default:
			m.listeners = append(m.listeners, id)
			handles[id] = f.OnComplete(func(v int, err error) {
				calls = append(calls, call{id, promise.Outcome[int]{Value: v, Err: err}})
			})
		}
		var got promise.Outcome[int]
		got.Value, got.Err = f.Result()
		require.Equal(t, m.outcome, got, "seed %d, step %d", seed, id)
		require.Equal(t, m.calls, calls, "seed %d, step %d", seed, id)
		same(m.done, f.IsDone())
	}
}
