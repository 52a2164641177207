package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Schedule runs msg after delay. An actor's timers are canceled when it stops or restarts, and a panic in one
// counts as a panic in a message. Otherwise they are like its executor's.
func (a *Actor[S]) Schedule(delay time.Duration, msg func(*S)) (*scheduled.Timer, error) {
	return a.addTimer(msg, func(task func()) (*scheduled.Timer, error) { return a.e.Schedule(delay, task) })
}

// ScheduleAtFixedRate runs msg at initial + n × period. See [Actor.Schedule].
func (a *Actor[S]) ScheduleAtFixedRate(initial, period time.Duration, msg func(*S), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return a.addTimer(msg, func(task func()) (*scheduled.Timer, error) {
		return a.e.ScheduleAtFixedRate(initial, period, task, opts...)
	})
}

// ScheduleWithFixedDelay runs msg after initial, and again delay after each run ends. See [Actor.Schedule].
func (a *Actor[S]) ScheduleWithFixedDelay(initial, delay time.Duration, msg func(*S), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return a.addTimer(msg, func(task func()) (*scheduled.Timer, error) {
		return a.e.ScheduleWithFixedDelay(initial, delay, task, opts...)
	})
}

func (a *Actor[S]) addTimer(msg func(*S), schedule func(task func()) (*scheduled.Timer, error)) (*scheduled.Timer, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.refusal != nil:
		return a.refuseTimer(a.refusal)
	case msg == nil:
		return a.refuseTimer(errNilMsg)
	}

	node := new(list.Node[*scheduled.Timer])
	forget := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.timers.Remove(node)
	}
	timer, err := schedule(func() {
		trap.Pass(func() { a.runFired(msg) }, func(err *promise.PanicError) {
			forget() // this timer fails with the panic; the others are canceled
			a.crash(err)
		})
	})
	if err == nil {
		node.Value = timer
		a.timers.Push(node)
		timer.Future().OnComplete(func(struct{}, error) { forget() })
	}
	return timer, err
}

// runFired runs a timer's message. If there is no state to be had, it waits as a posted one does.
func (a *Actor[S]) runFired(msg func(*S)) {
	if a.withState(msg) {
		return
	}
	a.holdPosted(msg)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.posted++
}

func (a *Actor[S]) refuseTimer(err error) (*scheduled.Timer, error) {
	e := a.e
	if e == nil {
		e, _ = New(Config{}) // only to own the failed timer; the zero Config is valid
	}
	return handle(e.timers.Refuse(err))
}

func (a *Actor[S]) cancelTimersLocked() {
	for timer := range a.timers.Drain() {
		timer.Cancel()
	}
}
