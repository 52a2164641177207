package loop

import (
	"net"
	"slices"

	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/promise"
)

// A race is a dial whose attempts overlap, as RFC 8305 describes: the next begins when one fails, or has been silent for
// FallbackDelay. The first to reach its peer ends the others. Only the loop uses a race.
type race[C Channel] struct {
	*dial[C]
	addrs   []net.Addr // yet to be tried
	running []*channel
	timer   *timers.Timer // or nil
	won     bool
}

func (d *dial[C]) race(addrs []net.Addr) {
	a := &race[C]{dial: d, addrs: alternating(addrs)}
	d.promise.Future().OnComplete(func(C, error) { a.stopTimer() })
	d.loop.Dispatch(a.next)
}

// alternating keeps the order within each family, and begins with the first address.
func alternating(addrs []net.Addr) (all []net.Addr) {
	var first, other []net.Addr
	for _, to := range addrs {
		if ipOf(to).Is4() == ipOf(addrs[0]).Is4() {
			first = append(first, to)
		} else {
			other = append(other, to)
		}
	}
	both := min(len(first), len(other))
	for i := range both {
		all = append(all, first[i], other[i])
	}
	return slices.Concat(all, first[both:], other[both:])
}

func (a *race[C]) stopTimer() {
	if a.timer != nil {
		a.timer.Cancel()
	}
}

func (a *race[C]) next() {
	r := &a.loop.reactor
	for a.stopTimer(); len(a.addrs) > 0 && !a.won && r.now() < a.deadline && a.wanted(); {
		if a.begin() {
			a.timer, _ = r.timers.Schedule(a.fallbackDelay, func() { a.loop.Dispatch(a.next) }) // housekeeping is never refused
			return
		}
	}
	if len(a.running) == 0 && !a.won {
		a.giveUp()
	}
}

// begin reports whether the next address allows an attempt.
func (a *race[C]) begin() bool {
	to := a.addrs[0]
	a.addrs = a.addrs[1:]
	var ch *channel
	leave := func() { a.running = slices.DeleteFunc(a.running, func(other *channel) bool { return other == ch }) }
	o := &opening{timeout: max(a.deadline-a.loop.reactor.now(), 1), onReach: func() {
		a.won = true
		leave()
		for _, loser := range a.running {
			loser.abort(promise.ErrCanceled)
		}
	}}
	ch = a.attempt(to, o, func() {
		leave()
		a.next()
	})
	if ch != nil {
		a.running = append(a.running, ch)
	}
	return ch != nil
}
