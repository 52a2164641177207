package timers_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
)

// A manual is a timer queue with no executor: its clock moves, and its turns are taken, when a test says so.
type manual struct {
	seam.Host
	timers *timers.Queue
	now    time.Duration
}

func newManual() *manual {
	m := &manual{Host: seam.Real()}
	m.timers = timers.NewQueue(timers.Owner{
		Host:  m,
		Due:   func() {},
		Admit: func(bool) error { return nil },
		Wake:  func() {},
		Call:  func(fn func(), _ func(error)) { fn() },
	})
	return m
}

func (m *manual) Elapsed() time.Duration { return m.now }

func (m *manual) turn() {
	m.timers.SetAside(m.now)
	m.timers.RunDue()
}

// A plan is a timer written the obvious way.
type plan struct {
	timer            *timers.Timer
	deadline, period time.Duration
	order            int
	fixedRate, skip  bool
	live             bool
}

func (p *plan) ran(now time.Duration) {
	switch {
	case p.period == 0:
		p.live = false
	case p.fixedRate:
		for p.deadline += p.period; p.skip && p.deadline < now; {
			p.deadline += p.period
		}
	default:
		p.deadline = now + p.period
	}
}

// A game does the same random things to a queue and to a slice of plans, between turns and from inside tasks.
type game struct {
	*manual
	t      *testing.T
	seed   uint64
	unit   time.Duration // of all delays
	rng    *rand.Rand
	plans  []*plan
	due    []*plan // what this turn has yet to run
	orders int
}

// Guarantees T1, T2, T3, T4.
func TestQueueAgreesWithItsModel(t *testing.T) {
	for seed := range uint64(200) {
		newGame(t, seed, 1).play()
	}
}

// Guarantees T1, T2, T3, T4.
func TestQueueWithFarTimersAgreesWithItsModel(t *testing.T) {
	for seed := range uint64(50) {
		g := newGame(t, seed, 150*time.Millisecond)
		for range 200 {
			g.add(g.unit * time.Duration(g.rng.IntN(200)))
		}
		g.play()
	}
}

func newGame(t *testing.T, seed uint64, unit time.Duration) *game {
	return &game{manual: newManual(), t: t, seed: seed, unit: unit, rng: rand.New(rand.NewPCG(seed, 0))}
}

func (g *game) play() {
	for range 100 {
		if g.act(); g.rng.IntN(4) == 0 {
			g.playTurn()
		}
	}
}

func (g *game) act() {
	delay := g.unit * time.Duration(g.rng.IntN(25)-4)
	if len(g.plans) == 0 || g.rng.IntN(3) == 0 {
		g.add(delay)
		return
	}
	p := g.plans[g.rng.IntN(len(g.plans))]
	g.due = slices.DeleteFunc(g.due, func(other *plan) bool { return other == p })
	if g.rng.IntN(2) == 0 {
		require.Equal(g.t, p.live, p.timer.Reschedule(delay), "seed %d", g.seed)
		g.arm(p, delay)
		return
	}
	require.Equal(g.t, p.live, p.timer.Cancel(), "seed %d", g.seed)
	p.live = false
}

func (g *game) arm(p *plan, delay time.Duration) {
	g.orders++
	p.deadline, p.order = g.now+max(delay, 0), g.orders
}

func (g *game) add(delay time.Duration) {
	p := &plan{live: true, period: g.unit * time.Duration(1+g.rng.IntN(8))}
	task := func() {
		require.NotEmpty(g.t, g.due, "seed %d", g.seed)
		require.Same(g.t, g.due[0], p, "seed %d", g.seed)
		g.due = g.due[1:]
		p.ran(g.now)
		if g.rng.IntN(3) == 0 {
			g.act()
		}
	}
	var err error
	switch g.rng.IntN(6) {
	case 0:
		p.fixedRate = true
		p.timer, err = g.timers.Repeat(delay, timers.Policy{Period: p.period, FixedRate: true}, task)
	case 1:
		p.fixedRate, p.skip = true, true
		p.timer, err = g.timers.Repeat(delay, timers.Policy{Period: p.period, FixedRate: true, SkipMissed: true}, task)
	case 2:
		p.timer, err = g.timers.Repeat(delay, timers.Policy{Period: p.period}, task)
	default:
		p.period = 0
		p.timer, err = g.timers.Schedule(delay, task)
	}
	require.NoError(g.t, err)
	g.arm(p, delay)
	g.plans = append(g.plans, p)
}

func (g *game) playTurn() {
	live := slices.DeleteFunc(slices.Clone(g.plans), func(p *plan) bool { return !p.live })
	slices.SortFunc(live, func(a, b *plan) int { return cmp.Or(cmp.Compare(a.deadline, b.deadline), a.order-b.order) })
	earliest := seam.Never
	if len(live) > 0 {
		earliest = live[0].deadline
	}
	waiting, _ := g.timers.Counts()
	require.Len(g.t, live, waiting, "seed %d", g.seed)
	if g.unit == 1 {
		require.Equal(g.t, earliest, g.timers.Deadline(), "seed %d", g.seed)
	}
	require.LessOrEqual(g.t, g.timers.Deadline(), earliest, "seed %d", g.seed)

	g.now += g.unit * time.Duration(g.rng.IntN(12))
	g.due = slices.DeleteFunc(live, func(p *plan) bool { return p.deadline > g.now })
	g.turn()
	require.Empty(g.t, g.due, "seed %d", g.seed)
}

func TestOnlyANewTimerAllocates(t *testing.T) {
	m, task := newManual(), func() {}
	assert.InDelta(t, 1, testing.AllocsPerRun(100, func() {
		_, _ = m.timers.Schedule(0, task)
		m.turn()
	}), 0)

	timer, err := m.timers.Repeat(1, timers.Policy{Period: 1, FixedRate: true}, task)
	require.NoError(t, err)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		timer.Reschedule(0)
		m.turn()
	}))
}

// Guarantees T1, E6, E7.
func TestFarTimersAreSortedOverManyTurnsBeforeTheFirstIsDue(t *testing.T) {
	const far = 10_000
	m, fired := newManual(), 0
	for i := range 100 + far {
		delay := time.Hour
		if i >= 100 {
			delay = time.Minute
		}
		_, err := m.timers.Schedule(delay, func() { fired++ })
		require.NoError(t, err)
	}
	m.now = m.timers.Deadline()
	require.Greater(t, m.now, 59*time.Second)

	turns := 0
	for ; m.timers.Deadline() <= m.now && turns < far; turns++ {
		m.turn()
	}
	assert.InDelta(t, far/1024, turns, 1)
	assert.Zero(t, fired)
	assert.Equal(t, time.Minute, m.timers.Deadline())
	m.now = time.Minute
	m.turn()
	assert.Equal(t, far, fired)
}

// Guarantee S4.
func TestFailReachesFarTimers(t *testing.T) {
	m := newManual()
	for range 200 {
		_, err := m.timers.Schedule(time.Hour, func() {})
		require.NoError(t, err)
	}
	m.timers.Fail(assert.AnError, true)
	waiting, failed := m.timers.Counts()
	assert.Zero(t, waiting)
	assert.Equal(t, 200, failed)
	assert.Equal(t, seam.Never, m.timers.Deadline())
}
