package loop

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// Dial connects to a "tcp", "tcp4", "tcp6" or "unix" address, as [net.Dial] does, and serves the connection on this
// loop. A name is looked up on another goroutine, and its addresses are tried in turn, each with a share of
// [ConnConfig.ConnectTimeout], or of the time until ctx's deadline if that is less; the error is the first one's.
// With [ConnConfig.FallbackDelay] the attempts overlap.
// The network "local" reaches a listener in this process.
//
// The future succeeds after OnOpen, and the listeners that it has by then run before the first OnData. If it fails
// or is canceled before that, h sees nothing. ctx and Cancel matter only until OnOpen begins.
//
// If a routine dials with a nil h, reads are paused until [Conn.NetConn], [Conn.SetHandler] or [Conn.ResumeRead]. So
// no input is lost, whichever executor the routine is on and whatever it waits for first.
func (l *Loop) Dial(ctx context.Context, network, address string, h *Handler, cfg ConnConfig) *promise.Future[*Conn] {
	conn, err := cfg.complete(true)
	if err != nil {
		return promise.Rejected[*Conn](l, err)
	}
	conn.host, _, _ = net.SplitHostPort(strings.TrimSpace(address)) // a path has none
	conn.TLS = conn.namingServer(conn.TLS)
	d := &dial[*Conn]{loop: l, timeout: conn.ConnectTimeout, fallbackDelay: conn.FallbackDelay, resolver: conn.Resolver, from: conn.Socket.LocalAddr.Addr()}
	first := requestDialFirst
	if h == nil && goroutine.Find().Running() != nil {
		first |= requestPause | requestHandlerFirst
	}
	d.connect = func(to net.Addr) (*Conn, error) {
		stream, err := l.reactor.network.Connect(to, conn.Socket)
		if err != nil {
			return nil, err
		}
		c := newConn(stream, h, conn)
		c.requests.set(first)
		return c, nil
	}
	return d.start(ctx, network, address, streamNetworks)
}

// A Resolver looks up host names, as a [*net.Resolver] does. It is called off the loop, with a network of "ip", "ip4"
// or "ip6".
type Resolver interface {
	// LookupNetIP returns the addresses of host.
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A dial finds an address that answers. Its steps follow one another, on whichever goroutine ended the last.
type dial[C Channel] struct {
	loop    *Loop
	timeout time.Duration
	connect func(to net.Addr) (C, error)

	fallbackDelay time.Duration
	resolver      Resolver   // or nil
	from          netip.Addr // or zero

	ctx      context.Context
	place    place
	promise  *promise.Promise[C]
	deadline time.Duration
	firstErr error

	mu       sync.Mutex // orders the context's end against the decision to open
	admitted bool
}

// An address gets at least this long, if there is that much time left: less would fail on any slow network.
const leastShare = 2 * time.Second

func (d *dial[C]) start(ctx context.Context, network, address string, known []string) *promise.Future[C] {
	r := &d.loop.reactor
	var err error
	switch d.place, err = placeOf("dial", network, address, known); {
	case err != nil:
		return promise.Rejected[C](d.loop, err)
	case ctx == nil:
		return promise.Rejected[C](d.loop, errors.New("loop: ctx is nil"))
	}
	d.ctx, d.promise, d.deadline = ctx, promise.New[C](d.loop), seam.After(r.now(), d.timeout)
	if !d.wanted() {
		return d.promise.Future()
	}
	if ctx.Done() != nil {
		stop := r.host.AfterDone(ctx, d.contextEnded)
		d.promise.Future().OnComplete(func(C, error) { stop() })
	}
	if d.resolver != nil && transport.HasName(d.place.network, d.place.address) {
		d.lookUp(transport.Resolver{Hosts: d.resolver.LookupNetIP}.Lookup)
	} else if addrs, err := r.network.Resolve(d.place.network, d.place.address); errors.Is(err, netpoll.ErrAgain) {
		d.lookUp(r.network.Lookup)
	} else {
		d.resolved(addrs, err)
	}
	return d.promise.Future()
}

// wanted fails the dial if its context has ended or its loop is closing channels, and reports whether it is still pending.
func (d *dial[C]) wanted() bool {
	if err := d.ctx.Err(); err != nil {
		d.fail(err)
	} else if d.loop.reactor.core.Stage() >= seam.ClosingChannels { // it would open only to be closed
		d.fail(executor.ErrShutdown)
	}
	return !d.promise.Future().IsDone()
}

// admit is the point after which the handler may see the channel, and so neither Cancel nor the context counts.
func (d *dial[C]) admit() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.admitted = d.wanted() && d.promise.SetUncancelable()
	return d.admitted
}

func (d *dial[C]) contextEnded() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.admitted {
		d.wanted()
	}
}

func (d *dial[C]) fail(err error) { d.promise.Reject(d.place.opError("dial", err)) }

func (d *dial[C]) lookUp(find func(ctx context.Context, network, address string) ([]net.Addr, error)) {
	r := &d.loop.reactor
	lookup := executor.Go(d.ctx, d.loop, func(ctx context.Context) ([]net.Addr, error) {
		return find(ctx, d.place.network, d.place.address)
	})
	if lookup.IsDone() { // or refused, in which case no listener would run before Terminated
		d.resolved(lookup.Result())
		return
	}
	timer, _ := r.timers.Schedule(d.timeout, func() { d.fail(timeoutError{"ConnectTimeout", d.timeout}) })
	d.promise.Future().OnComplete(func(C, error) { lookup.Cancel() })
	lookup.OnComplete(func(addrs []net.Addr, err error) {
		timer.Cancel()
		d.resolved(addrs, err)
	})
}

func (d *dial[C]) resolved(addrs []net.Addr, err error) {
	if err == nil && d.from.IsValid() {
		addrs = slices.DeleteFunc(addrs, func(to net.Addr) bool { return ipOf(to).IsValid() && ipOf(to).Is4() != d.from.Unmap().Is4() })
		if len(addrs) == 0 {
			err = &net.AddrError{Err: "no address of LocalAddr's family", Addr: d.place.address}
		}
	}
	if err != nil && d.wanted() {
		d.fail(err)
	}
	if d.fallbackDelay > 0 && len(addrs) > 1 {
		d.race(addrs)
	} else {
		d.try(addrs)
	}
}

// ipOf returns the zero address for a path or a name.
func ipOf(addr net.Addr) netip.Addr {
	if ip, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return ip.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

// try begins an attempt at the first of addrs that allows one.
func (d *dial[C]) try(addrs []net.Addr) {
	for i, to := range addrs {
		left := d.deadline - d.loop.reactor.now()
		if left <= 0 || !d.wanted() {
			break
		}
		if d.attempt(to, &opening{timeout: d.allowance(left, len(addrs)-i)}, func() { d.try(addrs[i+1:]) }) != nil {
			return
		}
	}
	d.giveUp()
}

func (d *dial[C]) giveUp() {
	d.promise.Reject(cmp.Or(d.firstErr, d.place.opError("dial", timeoutError{"ConnectTimeout", d.timeout})))
}

// allowance returns how long the next of n addresses may take, when left remains of the dial's own timeout.
//
// The context's deadline counts only where it leaves time for another address. Otherwise the context ends the dial
// itself, with its own error. A deadline on another clock than the host's, as a real one is in a simulation, is
// either past or far off, and so changes nothing.
func (d *dial[C]) allowance(left time.Duration, n int) time.Duration {
	if deadline, ok := d.ctx.Deadline(); ok {
		if untilDeadline := deadline.Sub(d.loop.reactor.host.Now()); untilDeadline > leastShare && n > 1 {
			left = min(left, untilDeadline)
		}
	}
	return max(left/time.Duration(n), min(left, leastShare))
}

// attempt returns the channel that it has begun to connect, or nil. If that fails to reach its peer, failed is called.
func (d *dial[C]) attempt(to net.Addr, o *opening, failed func()) *channel {
	c, err := d.connect(to)
	if err == nil {
		err = d.open(c, o, failed)
	}
	if err != nil {
		d.firstErr = cmp.Or(d.firstErr, error(&net.OpError{Op: "dial", Net: d.place.network, Addr: to, Err: err}))
		return nil
	}
	return c.base()
}

func (d *dial[C]) open(c C, o *opening, failed func()) error {
	ch := c.base()
	giveUp := d.promise.Future().OnComplete(func(_ C, err error) {
		if err != nil {
			ch.abort(err)
		}
	})
	o.ctx, o.admit = d.ctx, d.admit
	o.done = func(err error) {
		switch {
		case err == nil:
			if d.promise.Resolve(c) {
				d.loop.Dispatch(func() { // behind the listeners
					ch.requests.clear(requestDialFirst)
					ch.requestUpdate()
				})
			}
		case o.reached || errors.Is(err, executor.ErrShutdown):
			d.promise.Reject(err)
		default:
			giveUp.Remove()
			d.firstErr = cmp.Or(d.firstErr, err)
			failed()
		}
	}
	return d.loop.register(ch, o)
}
