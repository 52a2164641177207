package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

var (
	errBusy = errors.New("busy")
	small   = config{accepted: 6, atOnce: 2, attempts: 3, timeout: 5 * time.Second, grace: 3 * time.Second}
)

// A world is a service, and a receiver on an executor of its own.
type world struct {
	*service
	t   testing.TB
	sim *testkit.Sim
	out writes

	// Only the receiver touches these.
	tried, received []string
	active, peak    int
}

// writes keeps each write apart.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

// newWorld's receiver asks answer how long an attempt takes, and how it ends.
func newWorld(t testing.TB, s *testkit.Sim, cfg config, answer func(event) (time.Duration, error)) *world {
	w := &world{t: t, sim: s}
	receiver := s.Executor("receiver")
	send := func(ctx context.Context, ev event) error {
		_, err := executor.Async(ctx, receiver, func(ctx context.Context) (struct{}, error) {
			w.tried = append(w.tried, ev.ID)
			w.active++
			w.peak = max(w.peak, w.active)
			defer func() { w.active-- }()
			latency, err := answer(ev)
			sleep := scheduled.Sleep(receiver, latency)
			defer sleep.Cancel()
			if _, err := sleep.Await(ctx); err != nil {
				return struct{}{}, err
			}
			if err == nil {
				w.received = append(w.received, ev.ID)
			}
			return struct{}{}, err
		}).Await(context.Background())
		return err
	}
	var err error
	w.service, err = newService(s.Executor("webhooks"), cfg, send, &w.out)
	require.NoError(t, err)
	return w
}

func inASecond(event) (time.Duration, error) { return time.Second, nil }

// named returns an event of the customer whose name is id's first letter.
func named(id string, priority int) event {
	return event{ID: id, Customer: id[:1], Priority: priority, Body: fmt.Sprintf("[\n%q]", id)}
}

func (w *world) post(id string, priority int) error {
	_, err := testkit.Await(w.sim, w.accept(named(id, priority)))
	w.sim.RunUntilIdle()
	return err
}

// finish stops the service, and returns its log.
func (w *world) finish() []outcome {
	_, err := testkit.Await(w.sim, w.stop())
	require.NoError(w.t, err)
	return parse(w.t, strings.Join(w.out, ""))
}

func parse(t testing.TB, log string) (all []outcome) {
	for line := range strings.Lines(log) {
		var o outcome
		require.NoError(t, json.Unmarshal([]byte(line), &o))
		all = append(all, o)
	}
	return all
}

func TestAShutdownAtAnyStepDeliversOrHandsBackEachEventOnceAndInOrder(t *testing.T) {
	seen := map[string]bool{}
	for steps, finished := 0, false; !finished; steps++ { // until the work is all done before the shutdown comes
		busy := false
		testkit.Explore(t, testkit.Config{Runs: 2, Seed: uint64(steps)}, func(t testing.TB, s *testkit.Sim) {
			w := newWorld(t, s, small, func(event) (time.Duration, error) {
				return []time.Duration{700 * time.Millisecond, 1900 * time.Millisecond, time.Hour}[s.Choose(3)],
					[]error{nil, nil, errBusy, errRefused}[s.Choose(4)]
			})
			ids := []string{"a1", "b1", "a2", "c1", "b2", "a3", "c2", "a4", "b3"}
			var replies []*promise.Future[struct{}]
			left := steps
			for _, id := range ids[:7] {
				replies = append(replies, w.accept(named(id, s.Choose(2))))
			}
			s.RunUntil("the steps to pass", func() bool { left--; return left < 0 || strings.Count(strings.Join(w.out, ""), "\n") == small.accepted })
			busy = busy || left < 0
			replies = append(replies, w.accept(named(ids[7], 0)))
			w.stop()
			replies = append(replies, w.accept(named(ids[8], 0)))
			log := w.finish()

			accepted, logged := map[string][]string{}, map[string][]string{}
			for i, reply := range replies {
				if _, err := testkit.Await(s, reply); err == nil {
					accepted[ids[i][:1]] = append(accepted[ids[i][:1]], ids[i])
				}
			}
			var delivered []string
			for _, o := range log {
				logged[o.Customer] = append(logged[o.Customer], o.ID)
				if o.Delivered {
					delivered = append(delivered, o.ID)
				} else {
					require.Equal(t, named(o.ID, o.Priority), o.event)
				}
				seen["delivered"] = seen["delivered"] || o.Delivered
				seen["stopped"] = seen["stopped"] || strings.Contains(o.HandedBack, errStopping.Error())
			}
			require.Equal(t, accepted, logged)
			require.ElementsMatch(t, w.received, delivered)
			require.LessOrEqual(t, w.peak, small.atOnce)
			require.True(t, w.room.TryAcquire(small.accepted) && w.slots.TryAcquire(small.atOnce), "a permit was lost")
		})
		finished = !busy
	}
	assert.Equal(t, map[string]bool{"delivered": true, "stopped": true}, seen)
}

func TestAPriorityOvertakesOtherCustomersOnly(t *testing.T) {
	cfg := small
	cfg.atOnce = 1
	w := newWorld(t, testkit.New(t), cfg, inASecond)
	require.NoError(t, errors.Join(w.post("a1", 0), w.post("b1", 0), w.post("b2", 9), w.post("c1", 5)))
	w.sim.Advance(time.Minute)
	assert.Equal(t, []string{"a1", "c1", "b1", "b2"}, w.received)
}

func TestABackOffHoldsUpItsCustomerAndNoOther(t *testing.T) {
	cfg := small
	cfg.atOnce = 1
	w := newWorld(t, testkit.New(t), cfg, func(ev event) (time.Duration, error) {
		return time.Millisecond, map[string]error{"a1": errBusy, "a2": errRefused}[ev.ID]
	})
	require.NoError(t, errors.Join(w.post("a1", 0), w.post("a2", 0), w.post("a3", 0), w.post("b1", 0)))
	w.sim.Advance(time.Minute)
	assert.Equal(t, []string{"a1", "b1", "a1", "a1", "a2", "a3"}, w.tried)
	assert.Equal(t, []outcome{
		outcomeOf(named("b1", 0), nil), outcomeOf(named("a1", 0), errBusy), outcomeOf(named("a2", 0), errRefused), outcomeOf(named("a3", 0), nil),
	}, w.finish())
}

func TestEachAttemptHasItsOwnTimeout(t *testing.T) {
	latencies := []time.Duration{time.Hour, small.timeout + time.Millisecond, small.timeout - time.Millisecond}
	w := newWorld(t, testkit.New(t), small, func(event) (latency time.Duration, _ error) {
		latency, latencies = latencies[0], latencies[1:]
		return latency, nil
	})
	require.NoError(t, w.post("a1", 0))
	w.sim.Advance(time.Minute)
	assert.Len(t, w.tried, 3)
	assert.Equal(t, []string{"a1"}, w.received)
}

func TestThereIsRoomAgainOnceABatchIsInTheLog(t *testing.T) {
	cfg := small
	cfg.accepted = 2
	w := newWorld(t, testkit.New(t), cfg, inASecond)
	require.NoError(t, errors.Join(w.post("a1", 0), w.post("b1", 0)))
	w.sim.Advance(time.Second)
	require.Len(t, w.received, 2)
	assert.ErrorIs(t, w.post("c1", 0), errFull)
	w.sim.Advance(time.Second)
	require.Len(t, w.out, 1)
	assert.Len(t, parse(t, w.out[0]), 2)
	assert.NoError(t, w.post("c1", 0))
	assert.Len(t, w.finish(), 3)
}

func TestALogThatFailsStopsTheService(t *testing.T) {
	sim := testkit.New(t)
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	e := sim.ExecutorWith(executor.Config{Name: "webhooks", Logger: slog.New(slog.DiscardHandler)})
	s, err := newService(e, small, func(context.Context, event) error { return nil }, closed)
	require.NoError(t, err)
	s.accept(named("a1", 0))
	_, err = testkit.Await(sim, e.Terminated())
	assert.ErrorIs(t, err, io.ErrClosedPipe)
	assert.ErrorContains(t, err, "the log lacks 1 of the events")
}
