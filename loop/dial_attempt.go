package loop

import (
	"errors"
	"net"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
)

// This file is how a dial goes through its addresses, as RFC 8305 describes: the next attempt begins when one fails, or
// has been silent for FallbackDelay. The first to reach its peer ends the others.

// An attempt is a dial's try at one address.
type attempt struct {
	to      net.Addr
	channel *channel // nil if it could not begin
	err     error    // nil until it has failed
}

// An address gets at least this long, if there is that much time left: less would fail on any slow network.
const leastShare = 2 * time.Second

var errOvertaken = errors.New("another address answered first")

func (d *dial[C]) try(addrs []net.Addr) {
	d.untried, d.overlaps = addrs, d.fallbackDelay > 0 && len(addrs) > 1
	if !d.overlaps {
		d.next()
		return
	}
	d.untried = alternating(addrs)
	d.promise.Future().OnComplete(func(C, error) { d.stopTimer() })
	d.loop.Dispatch(d.next)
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

func (d *dial[C]) stopTimer() {
	if d.timer != nil {
		d.timer.Cancel()
	}
}

// next begins an attempt at the first address that allows one, and fails the dial if there is nothing left to wait for.
func (d *dial[C]) next() {
	r := &d.loop.reactor
	d.stopTimer()
	if d.winner != nil {
		return
	}
	for len(d.untried) > 0 {
		left := d.deadline - r.now()
		if left <= 0 || !d.wanted() {
			break
		}
		if d.begin(d.allowance(left)) {
			if d.overlaps {
				d.timer, _ = r.timers.Schedule(d.fallbackDelay, func() { d.loop.Dispatch(d.next) }) // housekeeping is never refused
			}
			return
		}
	}
	switch {
	case len(d.attempts) == 0:
		d.fail(timeoutError{"ConnectTimeout", d.timeout})
	case !slices.ContainsFunc(d.attempts, func(a *attempt) bool { return a.err == nil }):
		d.failWith(d.attempts[0])
	}
}

// allowance returns how long the next address may take, when left remains of the dial's own timeout.
//
// The context's deadline counts only where it leaves time for another address. Otherwise the context ends the dial
// itself, with its own error. A deadline on another clock than the host's, as a real one is in a simulation, is
// either past or far off, and so changes nothing.
func (d *dial[C]) allowance(left time.Duration) time.Duration {
	if d.overlaps || len(d.untried) == 1 {
		return left
	}
	if deadline, ok := d.ctx.Deadline(); ok {
		if untilDeadline := deadline.Sub(d.loop.reactor.host.Now()); untilDeadline > leastShare {
			left = min(left, untilDeadline)
		}
	}
	return max(left/time.Duration(len(d.untried)), min(left, leastShare))
}

// begin reports whether the next address allows an attempt. If so, the loop takes the dial's next step.
func (d *dial[C]) begin(timeout time.Duration) bool {
	a := &attempt{to: d.untried[0]}
	d.untried = d.untried[1:]
	d.mu.Lock()
	d.attempts = append(d.attempts, a)
	d.mu.Unlock()
	c, err := d.connect(a.to)
	if err == nil {
		err = d.open(a, c, timeout)
	}
	if err != nil {
		d.note(a, d.errorAt(a.to, err))
	}
	return err == nil
}

func (d *dial[C]) open(a *attempt, c C, timeout time.Duration) error {
	a.channel = c.base()
	giveUp := d.promise.Future().OnComplete(func(_ C, err error) {
		if err != nil {
			a.channel.abort(err)
		}
	})
	o := &opening{ctx: d.ctx, timeout: timeout, admit: d.admit, onReach: func() { d.reached(a) }}
	o.done = func(err error) {
		if err == nil {
			d.succeed(c)
			return
		}
		d.note(a, err)
		if a == d.winner || errors.Is(err, executor.ErrShutdown) {
			d.failWith(a)
		} else {
			giveUp.Remove()
			d.next()
		}
	}
	return d.loop.register(a.channel, o)
}

func (d *dial[C]) reached(winner *attempt) {
	d.winner = winner
	for _, a := range d.attempts {
		if a != winner && a.err == nil {
			d.note(a, d.errorAt(a.to, errOvertaken))
			a.channel.abort(a.err)
		}
	}
}

func (d *dial[C]) succeed(c C) {
	ch := c.base()
	if !d.promise.Resolve(c) { // somebody gave up during OnOpen
		_, err := d.promise.Future().Result()
		ch.abort(err)
		return
	}
	d.loop.Dispatch(func() { // behind the listeners
		ch.requests.clear(requestDialFirst)
		ch.requestUpdate()
	})
}
