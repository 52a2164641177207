package main

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func one(float64) float64 { return 1 }

func asItIs(*executor.DirectoryConfig[twin]) {}

// sendWithBacklog mixes in messages that take a while, behind which the updates pile up.
func (w *world) sendWithBacklog(device, sensor string) {
	if w.sim.Choose(4) == 3 {
		w.sim.Note("%s is sent a slow message", device)
		executor.AskKeyAsync(context.Background(), w.twins, device, func(ctx context.Context, _ *twin) (struct{}, error) {
			pause := scheduled.Sleep(executor.Current(), oneOf(w.sim, time.Second, 7*time.Second))
			defer pause.Cancel()
			return pause.Await(ctx)
		})
	}
	w.send(device, sensor)
}

// Guarantees A7, A9, A10.
func TestEveryAcknowledgedUpdateIsStoredOrTheShutdownNamesItsDevice(t *testing.T) {
	outcomes := map[string]int{}
	for _, slip := range []time.Duration{0, 3 * time.Second} {
		t.Run(fmt.Sprint("slip ", slip), func(t *testing.T) {
			testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(500), TimeSlip: slip}, func(t testing.TB, s *testkit.Sim) {
				w := anyWorld(t, s)
				w.planOutage(0, 3*time.Second, 40*time.Second, time.Hour)
				w.planTraffic(w.sendWithBacklog)
				w.runFor(70 * time.Second)
				require.LessOrEqual(t, w.twins.Len(), w.cfg.MaxLive)
				timeout := oneOf(s, time.Minute, 10*time.Second, time.Second, 0)
				healthy := slip == 0 && w.upFrom.Before(s.Now()) && timeout >= 15*w.latency && timeout > 0
				s.Note("a shutdown of %v", timeout)
				_, failure := testkit.Await(s, w.loops.ShutdownGracefully(oneOf(s, 0, timeout/10), timeout))
				s.RunUntilIdle()

				for _, u := range w.sent {
					require.True(t, u.ack.IsDone(), u.sensor)
					switch _, err := u.ack.Result(); {
					case err != nil:
						require.False(t, w.isStored(u), "%s was refused, and is stored", u.sensor)
						outcomes["refused"]++
					case w.isStored(u):
						outcomes["stored"]++
					default:
						require.ErrorContains(t, failure, `"twin/`+u.device+`"`, "%s is lost", u.sensor)
						require.False(t, healthy, "%s is lost though the store had time: %v", u.sensor, failure)
						outcomes["lost"]++
					}
				}
			})
		})
	}
	assert.Len(t, outcomes, 3)
	assert.Greater(t, outcomes["stored"], outcomes["lost"])
}

// Guarantees A7, A12.
func TestACrashLosesNoMoreThanSaveEveryAndOneSaveWhileTheStoreIsUp(t *testing.T) {
	for _, outage := range []time.Duration{0, 40 * time.Second} {
		t.Run(fmt.Sprint("outage ", outage), func(t *testing.T) {
			outcomes := map[bool]int{}
			testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(500)}, func(t testing.TB, s *testkit.Sim) {
				w := anyWorld(t, s)
				w.planOutage(outage)
				w.planTraffic(w.send)
				w.runFor(2*time.Minute + outage)
				s.Crash("twins")

				horizon := s.Now().Add(-w.cfg.SaveEvery - w.latency)
				for _, u := range w.sent {
					if !u.applied.IsZero() && u.applied.Before(horizon) && w.upFrom.Before(horizon) {
						require.True(t, w.isStored(u), "%s is lost after %v", u.sensor, s.Now().Sub(u.applied))
					}
					if !u.applied.IsZero() {
						outcomes[w.isStored(u)]++
					}
				}
			})
			assert.Positive(t, outcomes[false])
			assert.Greater(t, outcomes[true], outcomes[false])
		})
	}
}

func TestIdleTwinsAreMarkedAsSilentAndCountedInTheNightlyReport(t *testing.T) {
	s := testkit.New(t)
	w := newWorld(t, s, 2, asItIs)
	for i := range 150 {
		w.update(fmt.Sprint("device", i), "speed", one)
	}
	s.Advance(time.Minute)
	for device, r := range w.rows {
		assert.Equal(t, device, r.stored.Device)
	}
	assert.Len(t, w.rows, 150)
	assert.False(t, w.row("device0").stored.Silent)
	s.Advance(48 * time.Hour)
	assert.True(t, w.row("device0").stored.Silent)
	assert.Equal(t, "2000-01-01: 150 updates, 0 twins in memory\n2000-01-02: 0 updates, 0 twins in memory\n", w.report.String())
	w.update("device0", "speed", one)
	s.Advance(time.Minute)
	assert.False(t, w.row("device0").stored.Silent)
}

func TestABadMessageCostsNoOtherAndMarksItsTwin(t *testing.T) {
	s := testkit.New(t)
	w := newWorld(t, s, 2, asItIs)
	w.update("fan", "speed", one)
	bad := w.update("fan", "speed", func(float64) float64 { panic("a bad message") })
	w.update("fan", "speed", func(old float64) float64 { return old + 1 })
	s.Advance(time.Minute)
	assert.Equal(t, twin{Device: "fan", Version: 2, Readings: map[string]float64{"speed": 2}, Suspect: true}, w.row("fan").stored)
	_, err := bad.Result()
	assert.ErrorContains(t, err, "twin/fan")
}
