package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

var errDown = errors.New("the store is down")

// A world is the service in a simulation, and its store.
type world struct {
	*service
	t      testing.TB
	sim    *testkit.Sim
	loops  *group.Loops
	cfg    executor.DirectoryConfig[twin]
	report strings.Builder

	// The store.
	latency          time.Duration // the longest that a call takes
	downFrom, upFrom time.Time
	rows             map[string]*row

	sent []*sent // by way of Observe
}

// A row is what the world has of one device. Only that device's executor touches it, but for actor.
type row struct {
	stored twin
	inCall bool
	actor  atomic.Pointer[executor.Actor[twin]] // the latest
}

// row makes one for a new device, which only a test without Races may leave to an executor.
func (w *world) row(device string) *row {
	if w.rows[device] == nil {
		w.rows[device] = new(row)
	}
	return w.rows[device]
}

// A sent is an update. Each has a sensor of its own, by which it can be found.
type sent struct {
	device, sensor string
	ack            *promise.Future[int]
	applied        time.Time // or zero
}

func newWorld(t testing.TB, s *testkit.Sim, members int, adjust func(*executor.DirectoryConfig[twin])) *world {
	quiet := executor.Config{OnPanic: func(error) {}, Logger: slog.New(slog.DiscardHandler)}
	w := &world{
		t: t, sim: s, loops: s.LoopsWith("twins", members, loop.Config{Executor: quiet}),
		rows: map[string]*row{},
	}
	w.cfg = keptIn(w)
	load := w.cfg.Init
	w.cfg.Init = func(ctx context.Context, device string, self *executor.Actor[twin]) (*twin, error) {
		w.row(device).actor.Store(self)
		return load(ctx, device, self)
	}
	adjust(&w.cfg)
	var err error
	w.service, err = newService(w.loops, w.cfg, log.New(&w.report, "", 0))
	require.NoError(t, err)
	return w
}

func oneOf[T any](s *testkit.Sim, values ...T) T { return values[s.Choose(len(values))] }

// anyWorld has limits that are tight or loose, and a store that is fast or slow.
func anyWorld(t testing.TB, s *testkit.Sim) *world {
	members := 1 + s.Choose(3)
	w := newWorld(t, s, members, func(cfg *executor.DirectoryConfig[twin]) {
		cfg.SaveEvery = oneOf(s, cfg.SaveEvery, time.Second, time.Minute)
		cfg.IdleTimeout = oneOf(s, cfg.IdleTimeout, 100*time.Millisecond, 3*time.Second, cfg.SaveEvery)
		cfg.MaxLive = oneOf(s, cfg.MaxLive, members, members+1)
		cfg.MaxPending = oneOf(s, cfg.MaxPending, 4)
		cfg.InUse = oneOf(s, nil, func(t *twin) bool { return t.Version%2 == 0 })
	})
	w.latency = oneOf(s, 0, 200*time.Millisecond, 4*time.Second)
	s.Note("%d members, latency %v, SaveEvery %v, IdleTimeout %v, MaxLive %d", members, w.latency, w.cfg.SaveEvery, w.cfg.IdleTimeout, w.cfg.MaxLive)
	return w
}

// planOutage takes the store down within the first minute, for one of the lengths.
func (w *world) planOutage(lengths ...time.Duration) {
	after, length := time.Duration(w.sim.Choose(30))*2*time.Second, oneOf(w.sim, lengths...)
	w.sim.Note("the store is down from %v for %v", after, length)
	if length > 0 {
		w.downFrom = w.sim.Now().Add(after)
		w.upFrom = w.downFrom.Add(length)
	}
}

// planTraffic has bursts of what send does, in the first minute.
func (w *world) planTraffic(send func(device, sensor string)) {
	const devices = 4
	for i := range devices {
		w.row(fmt.Sprint("device", i))
	}
	for burst := range 1 + w.sim.Choose(10) {
		_, err := w.loops.Schedule(time.Duration(w.sim.Choose(60))*time.Second, func() {
			device := fmt.Sprint("device", w.sim.Choose(devices))
			for i := range oneOf(w.sim, 1, 2, 8) {
				send(device, fmt.Sprint("sensor", burst, "-", i))
			}
		})
		require.NoError(w.t, err)
	}
}

// send is mostly an update, and sometimes one that panics, or a Stop.
func (w *world) send(device, sensor string) {
	u, kind := &sent{device: device, sensor: sensor}, w.sim.Choose(12)
	if a := w.row(device).actor.Load(); a != nil && kind == 11 {
		w.sim.Note("Stop %s", device)
		a.Stop()
		return
	}
	w.sim.Observe(func() { w.sent = append(w.sent, u) })
	u.ack = w.update(device, u.sensor, func(float64) float64 {
		if kind == 10 {
			w.sim.Note("%s panics", device)
			panic("a bad message")
		}
		w.sim.Note("%s has %s", device, u.sensor)
		u.applied = w.sim.Now()
		return 1
	})
}

// runFor stops at any step, from a moment that is up to limit away.
func (w *world) runFor(limit time.Duration) {
	due := false
	_, err := w.loops.Schedule(limit*time.Duration(w.sim.Choose(400))/400, func() { due = true })
	require.NoError(w.t, err)
	w.sim.RunUntil("the moment", func() bool { return due })
	if w.sim.Choose(2) == 1 { // into the middle of whatever comes next
		steps := w.sim.Choose(60)
		w.sim.RunUntil("the step", func() bool { steps--; return steps < 0 })
	}
}

func (w *world) isStored(u *sent) bool { return w.row(u.device).stored.Readings[u.sensor] == 1 }

func (w *world) call(ctx context.Context, device string) error {
	r := w.row(device)
	if r.inCall {
		w.t.Errorf("%s has two calls to the store at once", device)
	}
	r.inCall = true
	defer func() { r.inCall = false }()
	if w.latency > 0 {
		pause := scheduled.Sleep(executor.Current(), oneOf(w.sim, w.latency, w.latency/4))
		defer pause.Cancel()
		if _, err := pause.Await(ctx); err != nil {
			return err
		}
	}
	if now := w.sim.Now(); !now.Before(w.downFrom) && now.Before(w.upFrom) {
		return errDown
	}
	return ctx.Err()
}

func (w *world) Load(ctx context.Context, device string) (*twin, error) {
	t := w.row(device).stored
	t.Device, t.Readings = device, map[string]float64{}
	maps.Copy(t.Readings, w.row(device).stored.Readings)
	err := w.call(ctx, device)
	w.sim.Note("load %s: %v", device, err)
	return &t, err
}

func (w *world) Save(ctx context.Context, t *twin) error {
	copied := *t
	copied.Readings = maps.Clone(t.Readings)
	err := w.call(ctx, t.Device)
	w.sim.Note("save %s, %v: %v", t.Device, executor.WhyStopping(ctx), err)
	if err == nil {
		w.row(t.Device).stored = copied
	}
	return err
}
