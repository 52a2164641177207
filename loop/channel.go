package loop

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A Channel is something that a loop serves: a [*Conn], a [*Listener], a [*PacketConn] or a [*Descriptor].
type Channel interface {
	// Loop returns the channel's loop, or nil if it is not registered yet.
	Loop() *Loop
	// Close closes the channel, in the way of its kind.
	Close() error
	// Closed returns the future that completes when it is closed.
	Closed() *promise.Future[struct{}]

	base() *channel
}

// A kind is what differs between channels. The loop calls it, except as noted.
type kind interface {
	base() *channel
	endpoint() transport.Endpoint
	// addresses is for any goroutine. remote is nil if there is no one peer.
	addresses() (local, remote net.Addr)
	// ready serves events. It clears unread when the endpoint has nothing more.
	ready(r *reactor, events netpoll.Events)
	// advance does whatever the flags, the time and the loop's stage call for, short of closing.
	advance(r *reactor)
	// release closes the endpoint, and returns the callback that is to be told, if any, and the final cause. The
	// caller holds mu. For a channel that was never registered, it may be any goroutine.
	release(cause error) (onClose func(error), final error)
}

// flags are how other goroutines talk to a channel's loop. They change what they want changed, and then set dirty;
// whoever finds it clear puts the channel on the loop's list. The loop clears dirty first, and then looks at the
// rest. So a change is seen either by the settling that is under way, or by another to come.
type flags uint32

const (
	notifiedRead  = flags(netpoll.Readable)
	notifiedWrite = flags(netpoll.Writable)

	queued flags = 1 << iota // on the notified list
	dirty
	attached    // in its loop's books
	expired     // its alarm has rung
	closeCalled // by the user
	closing     // gracefully
	ending      // now, because of cause; set under mu
	closed      // its endpoint is released; set under mu
	finished    // and the last callback has run; set under mu

	// Conn only.
	paused      // by the user
	gated       // until the listeners of its Dial have run
	moving      // to another loop
	reoffer     // unconsumed input is to be offered
	rehandled   // to a new handler
	unwritable  // set and cleared under mu
	flipped     // OnWritable has a change to hear of; set and cleared under mu
	writeClosed // set under mu
	secured     // its TLS handshake has succeeded
	exhausted   // OnEOF is being called, or has been
	viewed      // its handler is a view, which bounds the input itself
)

// channel is what all kinds share: belonging to a loop, getting its attention, and closing once.
type channel struct {
	node  list.Node[kind] // its Value is fixed at construction
	loop  atomic.Pointer[Loop]
	flags atomic.Uint32

	// The loop's own.
	wanted  netpoll.Events
	unread  bool // the endpoint notified us of input, and has not run dry since
	timer   *scheduled.Timer
	alarmAt time.Duration
	opening *opening // until it is open
	running func()   // for a simulation's trace

	// Guarded by mu.
	mu       sync.Mutex
	cause    error
	onClosed *promise.Promise[struct{}] // made on first use
}

const unknownInterest = ^netpoll.Events(0)

func (ch *channel) base() *channel { return ch }

// Loop returns the channel's loop, or nil if it is not registered yet.
func (ch *channel) Loop() *Loop { return ch.loop.Load() }

// is reports whether any of f is set.
func (ch *channel) is(f flags) bool { return flags(ch.flags.Load())&f != 0 }

// set and take report whether any of f was set.
func (ch *channel) set(f flags) bool  { return flags(ch.flags.Or(uint32(f)))&f != 0 }
func (ch *channel) take(f flags) bool { return ch.is(f) && flags(ch.flags.And(^uint32(f)))&f != 0 }

// mark sets f, and has the channel settled by the end of its loop's turn.
func (ch *channel) mark(f flags) {
	if flags(ch.flags.Or(uint32(f|dirty)))&(dirty|closed) == 0 {
		if l := ch.Loop(); l != nil {
			l.reactor.enlist(&l.reactor.dirty, ch)
		}
	}
}

func (r *reactor) enlist(w *worklist, ch *channel) {
	if w.add(ch) {
		r.core.Wake()
	}
}

// belongsTo is false for a channel that has closed or moved since it was listed.
func (ch *channel) belongsTo(r *reactor) bool {
	return ch.Loop() == r.loop && flags(ch.flags.Load())&(attached|closed) == attached
}

func (ch *channel) settle(r *reactor) {
	if ch.Loop() != r.loop || ch.is(closed) {
		return
	}
	ch.take(dirty)
	if !ch.is(attached) {
		ch.attach(r)
	}
	if !ch.is(ending) {
		ch.node.Value.advance(r)
	}
	if ch.belongsTo(r) && ch.is(ending) {
		ch.finish(r)
	}
}

// A sink is a channel as its endpoint sees it.
type sink channel

func (s *sink) Ready(events netpoll.Events) {
	if ch := (*channel)(s); !ch.is(ending) {
		ch.node.Value.ready(&ch.Loop().reactor, events)
	}
}

func (s *sink) Notify(events netpoll.Events) { (*channel)(s).notify(events) }

// Reap implements [transport.Reaper].
func (s *sink) Reap() (done func()) {
	unreaped := &(*channel)(s).Loop().reactor.unreaped
	unreaped.Add(1)
	return unreaped.Done
}

func (ch *channel) notify(events netpoll.Events) {
	if flags(ch.flags.Or(uint32(flags(events)|queued)))&(queued|closed) == 0 {
		r := &ch.Loop().reactor
		r.enlist(&r.notified, ch)
	}
}

func (ch *channel) serveNotified(r *reactor) {
	if !ch.belongsTo(r) {
		return
	}
	events := netpoll.Events(flags(ch.flags.And(^uint32(queued|notifiedRead|notifiedWrite))) & (notifiedRead | notifiedWrite))
	ch.unread = ch.unread || events&netpoll.Readable != 0
	ch.mark(0) // so that want is called
	(*sink)(ch).Ready(events)
}

// want asks for events from now on. It makes an endpoint that notifies seem level-triggered, as a poller is.
func (ch *channel) want(events netpoll.Events) {
	if events != ch.wanted {
		ch.wanted = events
		if err := ch.node.Value.endpoint().Want(events); err != nil {
			ch.abort(ch.opError("poll", err))
		}
	}
	if ch.unread && events&netpoll.Readable != 0 {
		ch.notify(netpoll.Readable)
	}
}

// alarm has the channel settled, with expired set, no later than at. An alarm that is set for sooner stays, so a
// deadline that keeps being put off costs no heap operation until it rings.
func (ch *channel) alarm(r *reactor, at time.Duration) {
	if at == seam.Never || ch.timer != nil && ch.alarmAt <= at {
		return
	}
	ch.silence()
	ch.alarmAt = at
	ch.timer, _ = r.timers.Schedule(at-r.now(), func() { // housekeeping is never refused
		ch.timer = nil
		ch.mark(expired)
	})
}

func (ch *channel) silence() {
	if ch.timer != nil {
		ch.timer.Cancel()
		ch.timer = nil
	}
}
