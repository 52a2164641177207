package seam

import (
	"time"

	"github.com/eddy/eddy/internal/core/alarm"
)

// NewWaiter returns a Waiter made of a channel and a timer, so a testing/synctest bubble sees it as blocked.
// With an alarm, which may be nil, the timer is punctual.
func NewWaiter(a *alarm.Alarm) Waiter { return &chanWaiter{woken: make(chan struct{}, 1), alarm: a} }

type chanWaiter struct {
	woken chan struct{}
	timer *time.Timer
	alarm *alarm.Alarm
}

func (w *chanWaiter) Sleep(timeout time.Duration) {
	if timeout == Never {
		<-w.woken
		return
	}
	if w.timer == nil {
		w.timer = time.NewTimer(timeout)
	} else {
		w.timer.Reset(timeout)
	}
	if w.alarm != nil {
		w.alarm.Set(timeout)
	}
	select {
	case <-w.woken:
		w.timer.Stop()
	case <-w.timer.C:
	}
}

func (w *chanWaiter) Wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}
