package executor

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file is the wait for one of several things. A queue only reserves a value for a waiter, and so nothing is taken
// until the waiter has chosen. A channel cannot reserve, so a value that has come from one decides the choice.

// A wait is one of those things, other than a channel.
type wait interface {
	// join has p woken when the wait is ready. idle says that it is to hold no shutdown.
	join(p goroutine.Waker, idle bool)
	// ready stays true once it is.
	ready() bool
	// leave undoes join, unless the wait has left or finished.
	leave()
	choice
}

// A choice is the case that was chosen.
type choice interface {
	// finish takes the result, and calls the case's function.
	finish()
}

type channelCase interface {
	channel() reflect.Value
	received(v reflect.Value, ok bool)
}

// awaitAny returns one of waits that is ready, or what has come from one of channels. All the others have left.
func awaitAny(ctx context.Context, waits []wait, channels []channelCase, idle bool) (chosen choice, err error) {
	p, err := goroutine.Park(nil)
	if err != nil {
		return nil, cmp.Or(cause.Of(ctx), err)
	}
	leaveOthers := func() {
		for _, w := range waits {
			if choice(w) != chosen {
				w.leave()
			}
		}
	}
	defer leaveOthers() // even after a Goexit
	for _, w := range waits {
		w.join(p, idle)
	}
	if _, life := goroutine.Caller(); life != nil {
		defer life.OnCrash(leaveOthers)()
	}
	r, inRoutine := p.(*routine)
	if !inRoutine && len(waits) > 0 {
		defer seam.ExpectEnd(ctx)()
	} else if inRoutine && idle {
		r.SetIdle(true)
		defer r.SetIdle(false)
	}
	anyReady := func() bool { return slices.ContainsFunc(waits, wait.ready) }
	if len(channels) > 0 {
		var got *receipt
		if got, err = awaitChannels(ctx, p, channels, anyReady); got != nil {
			return got, nil
		}
	}
	for err == nil && !anyReady() {
		err = p.Suspend(ctx)
	}
	ready := make([]wait, 0, 4)
	for _, w := range waits {
		if w.ready() {
			ready = append(ready, w)
		}
	}
	if len(ready) == 0 {
		return nil, err
	}
	return ready[choose(len(ready))], nil
}

// A receipt is a value from a channel.
type receipt struct {
	from  channelCase
	value reflect.Value
	ok    bool
}

func (r *receipt) finish() { r.from.received(r.value, r.ok) }

// receiveUnless waits for one of channels, and returns nil if one of others is ready first.
func receiveUnless(channels []channelCase, others ...<-chan struct{}) *receipt {
	cases := make([]reflect.SelectCase, 0, len(channels)+len(others))
	for _, c := range channels {
		cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: c.channel()})
	}
	for _, ch := range others {
		cases = append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ch)})
	}
	if i, value, ok := reflect.Select(cases); i < len(channels) {
		return &receipt{channels[i], value, ok}
	}
	return nil
}

// awaitChannels returns a receipt, or else nil once anyReady is true or the wait has failed.
func awaitChannels(ctx context.Context, p goroutine.Parker, channels []channelCase, anyReady func() bool) (got *receipt, err error) {
	if r, ok := p.(*routine); ok {
		return r.awaitChannels(ctx, channels, anyReady)
	}
	var crashed <-chan struct{}
	if s := goroutine.Stepped(); s != nil {
		crashed = s.Crashed()
		defer s.Proceed()
	}
	sleeper, _ := p.(*goroutine.Sleeper)
	for got == nil && err == nil && !anyReady() {
		got, err = receiveUnless(channels, sleeper.Woken(), ctx.Done(), crashed), cause.Of(ctx)
		if isClosed(crashed) {
			err = ErrShutdown
		}
	}
	return got, err
}

// awaitChannels leaves the waiting to a goroutine. When the routine stops waiting it stops that goroutine, and waits the
// moment that this takes: a value that was received meanwhile must not be lost.
func (r *routine) awaitChannels(ctx context.Context, channels []channelCase, anyReady func() bool) (_ *receipt, err error) {
	var (
		receiving sync.Mutex // is held by the goroutine for as long as it may take from a channel
		got       *receipt
		published atomic.Bool
	)
	stopped := r.e.seams.Host.WithCancel(context.Background())
	stop := func() { stopped.Cancel(nil) }
	defer stop()
	defer seam.OnCrash(r.e.seams.Host, stop)()
	r.e.seams.Host.Receive(stopped, func(rejoin func()) {
		receiving.Lock()
		if stopped.Err() == nil {
			got = receiveUnless(channels, stopped.Done())
		}
		receiving.Unlock()
		rejoin()
		if stopped.Err() == nil {
			published.Store(true)
			r.Wake()
		}
	})
	for err == nil && !published.Load() && !anyReady() {
		err = r.Suspend(ctx)
	}
	stop()
	receiving.Lock()
	defer receiving.Unlock()
	return got, err
}
