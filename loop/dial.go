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
	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// Dial connects to a "tcp", "tcp4", "tcp6" or "unix" address, as [net.Dial] does, and serves the connection on this
// loop. A name is looked up on another goroutine. Its addresses are tried in turn, the next as soon as one has failed
// or has been silent for [ConnConfig.FallbackDelay], and the error tells of each. The network "local" reaches a
// listener in this process.
//
// The future succeeds after OnOpen, and the listeners that it has by then run before the first OnData. If it fails
// or is canceled before that, h sees nothing. ctx and Cancel matter only until OnOpen begins.
//
// Whoever is told that the dial failed is left no open connection. If a timeout or the like gives up on it later than
// that, or an Await does when ctx has ended, the connection is aborted and OnClose has the reason.
//
// If a routine dials with a nil h, reads are paused until [Conn.NetConn], [Conn.SetHandler] or [Conn.ResumeRead]. So
// no input is lost, whichever executor the routine is on and whatever it waits for first.
func (l *Loop) Dial(ctx context.Context, network, address string, h *Handler, cfg ConnConfig) *promise.Future[*Conn] {
	return l.dial(ctx, network, address, h, cfg, h == nil && goroutine.Find().Running() != nil)
}

func (l *Loop) dial(ctx context.Context, network, address string, h *Handler, cfg ConnConfig, paused bool) *promise.Future[*Conn] {
	conn, err := cfg.complete(true)
	if err = cmp.Or(err, h.check()); err != nil {
		return promise.Rejected[*Conn](l, err)
	}
	conn.host, _, _ = net.SplitHostPort(strings.TrimSpace(address)) // a path has none
	conn.TLS = conn.namingServer(conn.TLS)
	d := &dial[*Conn]{loop: l, timeout: conn.ConnectTimeout, fallbackDelay: conn.FallbackDelay, resolver: conn.Resolver, from: conn.Socket.LocalAddr.Addr()}
	first := requestDialFirst
	if paused {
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

// A dial finds an address that answers. Its steps follow one another, on whichever goroutine ended the last, or on
// the loop if its attempts overlap. It is the [waits.Opener] of its future.
type dial[C Channel] struct {
	loop    *Loop
	timeout time.Duration
	connect func(to net.Addr) (C, error)

	fallbackDelay time.Duration // attempts overlap only if it is positive
	resolver      Resolver      // or nil
	from          netip.Addr    // or zero

	ctx      context.Context
	place    place
	promise  *promise.Promise[C]
	deadline time.Duration

	// Only the steps use these.
	untried  []net.Addr
	overlaps bool
	timer    *timers.Timer // begins the next attempt; or nil
	winner   *attempt      // has reached its peer; or nil

	admission sync.Mutex // orders the context's end against the decision to open; is taken before mu
	admitted  bool

	// Only the steps change attempts, and under mu, since whoever fails the dial reads them.
	mu       sync.Mutex
	attempts []*attempt
}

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
	*waits.SourceOf(d.promise.Future()) = d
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
	if err := cause.Of(d.ctx); err != nil {
		d.fail(asTimeout(err))
	} else if d.loop.reactor.core.Stage() >= seam.ClosingChannels { // it would open only to be closed
		d.fail(executor.ErrShutdown)
	}
	return !d.promise.Future().IsDone()
}

// admit is the point after which the handler may see the channel, and so neither Cancel nor the context alone counts.
func (d *dial[C]) admit() bool {
	d.admission.Lock()
	defer d.admission.Unlock()
	d.admitted = d.wanted() && d.promise.SetUncancelable()
	return d.admitted
}

func (d *dial[C]) contextEnded() {
	d.admission.Lock()
	defer d.admission.Unlock()
	if !d.admitted {
		d.wanted()
	}
}

func (*dial[C]) WaitsFor(*waits.Search) waits.Node { return nil }

func (d *dial[C]) Settle() {
	if err := cause.Of(d.ctx); err != nil {
		d.fail(asTimeout(err))
	}
}

func (d *dial[C]) Closer() waits.Closer {
	ch := d.winner.channel
	return func() { ch.abort(promise.ErrCanceled) }
}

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
	d.try(addrs)
}

// ipOf returns the zero address for a path or a name.
func ipOf(addr net.Addr) netip.Addr {
	if ip, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return ip.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}
