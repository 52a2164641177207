package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// A world is the service in a simulation. It is also its store, which is slow and fails if it is told to.
type world struct {
	*service
	sim    *testkit.Sim
	loops  *group.Loops
	flaky  bool
	stored map[string]twin
	saves  int
	lost   []*twin
	report strings.Builder
}

func newWorld(t testing.TB, s *testkit.Sim) *world {
	quiet := executor.Config{OnPanic: func(error) {}, Logger: slog.New(slog.DiscardHandler)}
	w := &world{sim: s, loops: s.LoopsWith("twins", 2, loop.Config{Executor: quiet}), stored: map[string]twin{}}
	var err error
	w.service, err = newService(w.loops, w, log.New(&w.report, "", 0), func(t *twin, _ error) { w.lost = append(w.lost, t) })
	require.NoError(t, err)
	return w
}

func (w *world) call(ctx context.Context) error {
	if !w.flaky {
		return nil
	}
	_, err := scheduled.Sleep(w.loops, time.Duration(w.sim.Choose(4))*4*time.Second).Await(ctx)
	if err == nil && w.sim.Choose(2) == 1 {
		err = errors.New("the store is down")
	}
	return err
}

func (w *world) Load(ctx context.Context, device string) (*twin, error) {
	t := &twin{Device: device, Version: w.stored[device].Version, Readings: map[string]float64{}}
	maps.Copy(t.Readings, w.stored[device].Readings)
	return t, w.call(ctx)
}

func (w *world) Save(ctx context.Context, twins []*twin) error {
	if err := w.call(ctx); err != nil {
		return err
	}
	w.saves++
	for _, t := range twins {
		w.stored[t.Device] = *t
	}
	return nil
}

func one(float64) float64 { return 1 }

// Guarantees A7, A9, B2.
func TestEveryAcknowledgedUpdateIsStoredOrReportedAsLost(t *testing.T) {
	outcomes := map[string]int{}
	testkit.Explore(t, testkit.Config{Runs: 2000, TimeSlip: 5 * time.Second}, func(t testing.TB, s *testkit.Sim) {
		w := newWorld(t, s)
		w.flaky = true
		type update struct {
			device, sensor string
			ack            *promise.Future[int]
		}
		var updates []update
		for i := range 12 { // each has a sensor of its own, by which it can be found
			_, err := w.loops.Schedule(time.Duration(s.Choose(8))*25*time.Second, func() {
				device, sensor, value := fmt.Sprint("device", s.Choose(3)), fmt.Sprint("sensor", i), one
				if s.Choose(6) == 5 {
					value = func(float64) float64 { panic("a bad message") }
				}
				updates = append(updates, update{device, sensor, w.update(device, sensor, value)})
			})
			require.NoError(t, err)
		}
		for range s.Choose(300) {
			s.Step()
		}
		_, _ = testkit.Await(s, w.loops.ShutdownGracefully(0, time.Duration(s.Choose(4))*20*time.Second))
		s.RunUntilIdle()

		reported := map[string]float64{}
		for _, t := range w.lost {
			maps.Copy(reported, t.Readings)
		}
		for _, u := range updates {
			require.True(t, u.ack.IsDone(), u.sensor)
			switch _, err := u.ack.Result(); {
			case err != nil:
				require.NotContains(t, w.stored[u.device].Readings, u.sensor)
				outcomes["refused"]++
			case w.stored[u.device].Readings[u.sensor] == 1:
				outcomes["stored"]++
			default:
				require.Contains(t, reported, u.sensor)
				outcomes["lost"]++
			}
		}
	})
	assert.Len(t, outcomes, 3)
	assert.Greater(t, outcomes["stored"], outcomes["lost"])
}

func TestIdleTwinsAreSavedTogetherAndCountedInTheNightlyReport(t *testing.T) {
	s := testkit.New(t)
	w := newWorld(t, s)
	for i := range 150 {
		w.update(fmt.Sprint("device", i), "speed", one)
	}
	s.Advance(48 * time.Hour)
	assert.Len(t, w.stored, 150)
	assert.Equal(t, 2, w.saves)
	assert.Equal(t, "2000-01-01: 150 updates, 0 twins in memory\n2000-01-02: 0 updates, 0 twins in memory\n", w.report.String())
}

func TestABadMessageCostsNoOther(t *testing.T) {
	s := testkit.New(t)
	w := newWorld(t, s)
	w.update("fan", "speed", one)
	bad := w.update("fan", "speed", func(float64) float64 { panic("a bad message") })
	version, err := testkit.Await(s, w.update("fan", "speed", func(old float64) float64 { return old + 1 }))
	require.NoError(t, err)
	assert.Equal(t, 2, version)
	_, err = bad.Result()
	assert.ErrorContains(t, err, "twin/fan")
}
