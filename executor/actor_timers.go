package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Schedule runs msg after delay. An actor's timers wait while it is busy, are canceled when it stops or restarts, and
// a panic in one counts as a panic in a message. Otherwise they are like its executor's.
func (a *Actor[S]) Schedule(delay time.Duration, msg func(*S)) (*scheduled.Timer, error) {
	return a.schedule(msg, func(task func()) (*timers.Timer, error) {
		return a.core().timers().Once(delay, timers.Policy{Gate: a.admitsTimer}, task)
	})
}

// ScheduleAtFixedRate runs msg at initial + n × period. See [Actor.Schedule].
func (a *Actor[S]) ScheduleAtFixedRate(initial, period time.Duration, msg func(*S), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return a.schedule(msg, func(task func()) (*timers.Timer, error) {
		return a.core().repeat(initial, timers.Policy{Period: period, FixedRate: true, Gate: a.admitsTimer}, task, opts)
	})
}

// ScheduleWithFixedDelay runs msg after initial, and again delay after each run ends. See [Actor.Schedule].
func (a *Actor[S]) ScheduleWithFixedDelay(initial, delay time.Duration, msg func(*S), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return a.schedule(msg, func(task func()) (*timers.Timer, error) {
		return a.core().repeat(initial, timers.Policy{Period: delay, Gate: a.admitsTimer}, task, opts)
	})
}

type timerNode = list.Node[*scheduled.Timer]

func (a *Actor[S]) schedule(msg func(*S), start func(task func()) (*timers.Timer, error)) (*scheduled.Timer, error) {
	node := new(timerNode)
	return a.addTimer(node, func() (*timers.Timer, error) {
		if msg == nil {
			return a.core().timers().Refuse(errNilMsg)
		}
		return start(func() {
			trap.Pass(func() { a.runFired(msg) }, func(err *promise.PanicError) {
				a.forgetTimer(node) // this timer fails with the panic; the others are canceled
				a.crashed(err)
				a.advance()
			})
		})
	})
}

// addTimer makes the timer that start returns one of the actor's, in node.
func (a *Actor[S]) addTimer(node *timerNode, start func() (*timers.Timer, error)) (*scheduled.Timer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refusal != nil {
		e := a.e
		if e == nil {
			e, _ = New(Config{}) // only to own the failed timer; the zero Config is valid
		}
		return timerOf(actorSeam{e}.timers().Refuse(a.refusal))
	}
	timer, err := timerOf(start())
	if err == nil {
		node.Value = timer
		a.tiesLocked().timers.Push(node)
		timer.Future().OnComplete(func(struct{}, error) { a.forgetTimer(node) })
	}
	return timer, err
}

func (a *Actor[S]) forgetTimer(node *timerNode) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ties.timers.Remove(node)
}

// admitsTimer is the gate of the actor's timers. One that has to wait gets in line as a message would, by way of the
// executor's queue: two that took turns at its front would starve the rest.
func (a *Actor[S]) admitsTimer(t *timers.Timer) bool {
	if a.held == nil && !a.needsLoad() {
		return true
	}
	a.core().dispatch(&parkedTimer[S]{a, t})
	return false
}

// A parkedTimer is the task that runs a timer when its turn has come.
type parkedTimer[S any] struct {
	actor *Actor[S]
	timer *timers.Timer
}

func (*parkedTimer[S]) Counted() bool { return false }
func (*parkedTimer[S]) Fail(error)    {}

func (p *parkedTimer[S]) Run() {
	if p.actor.enter(p) {
		defer p.actor.advance()
		p.timer.Resume()
	}
}

// runFired runs a timer's message. If init fails, the message waits as a posted one does.
func (a *Actor[S]) runFired(msg func(*S)) {
	switch {
	case a.hasState():
		a.touched = true
		msg(a.state)
		if a.watched && a.held == nil {
			a.advance()
		}
	case a.stage == actorAlive:
		a.held.tasks.pushFront(&posted[S]{a, msg})
		a.mu.Lock()
		defer a.mu.Unlock()
		a.posted++
	}
}

func (a *Actor[S]) cancelTimersLocked() {
	if a.ties != nil {
		for timer := range a.ties.timers.Drain() {
			timer.Cancel()
		}
	}
}

func timerOf(t *timers.Timer, err error) (*scheduled.Timer, error) { return (*scheduled.Timer)(t), err }
