package seam

import "time"

// NewWaiter returns a Waiter made of a channel and a timer, so a testing/synctest bubble sees it as blocked.
func NewWaiter() Waiter { return &chanWaiter{woken: make(chan struct{}, 1)} }

type chanWaiter struct {
	woken chan struct{}
	timer *time.Timer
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
