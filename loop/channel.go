package loop

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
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
	// applyPending does whatever the requests, the time and the stage of a shutdown call for, short of closing.
	applyPending(r *reactor)
	// releaseLocked closes the endpoint, and returns the final cause. For a channel that was never registered, any
	// goroutine may call it.
	releaseLocked(cause error) error
	// released follows that on the loop. If it reports true, the last callback has to wait until [channel.part].
	released(r *reactor) (parting bool)
	// reportClosed runs the last callback, if there is one.
	reportClosed(r *reactor, cause error)
	// retire comes after that, or in its place for a channel that was never registered.
	retire()
}

// channel is what all kinds share: belonging to a loop, getting its attention, and closing once.
type channel struct {
	node     list.Node[kind] // its Value is fixed at construction
	loop     atomic.Pointer[Loop]
	requests bitset[request]
	status   bitset[status]

	// Only the loop uses these.
	wanted    netpoll.Events
	unread    bool // the endpoint has notified the channel of input, and has not run dry since
	attached  bool // the channel is in its loop's list, and its endpoint reports to that loop
	alarmRang bool
	timer     *timers.Timer // the alarm, while it is set
	alarmAt   time.Duration
	opening   *opening // is waiting for the channel to open, or nil
	running   func()   // tells a simulation's trace of each callback

	// Guarded by mu.
	mu       sync.Mutex
	cause    error
	onClosed *promise.Promise[struct{}] // made on first use
}

const unknownInterest = ^netpoll.Events(0)

func (ch *channel) base() *channel { return ch }

func (*channel) released(*reactor) bool { return false }
func (*channel) retire()                {}

// Loop returns the channel's loop, or nil if it is not registered yet.
func (ch *channel) Loop() *Loop { return ch.loop.Load() }

// inTests is set by this package's own tests.
var inTests bool

// assertInLoop guards, in tests, the code that only the channel's loop may run.
func (ch *channel) assertInLoop() {
	if inTests {
		if l := ch.Loop(); l != nil && !l.InLoop() {
			panic("loop: a channel's state was used off its loop")
		}
	}
}

// belongsTo is false for a channel that has closed or moved since it was listed.
func (ch *channel) belongsTo(r *reactor) bool { return ch.Loop() == r.loop && ch.attached }

// update is where the loop carries out everything that was asked of a channel.
func (ch *channel) update(r *reactor) {
	if ch.Loop() != r.loop {
		return
	}
	if ch.status.has(statusReleased) {
		if ch.status.has(statusParted) && r.parting.Remove(&ch.node) {
			ch.conclude(r)
		}
		return
	}
	ch.assertInLoop()
	ch.status.clear(statusUpdateDue)
	if !ch.attached {
		ch.attach(r)
	}
	if !ch.requested(requestAbort) {
		ch.node.Value.applyPending(r)
	}
	if ch.belongsTo(r) && ch.requested(requestAbort) {
		ch.finish(r)
	}
}

// A sink is a channel as its endpoint sees it.
type sink channel

func (s *sink) Ready(events netpoll.Events) {
	if ch := (*channel)(s); !ch.requested(requestAbort) {
		ch.assertInLoop()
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
	if status(ch.status.word.Or(uint32(status(events)|statusNotified)))&(statusNotified|statusReleased) == 0 {
		r := &ch.Loop().reactor
		r.enlist(&r.notified, ch)
	}
}

func (ch *channel) serveNotified(r *reactor) {
	if !ch.belongsTo(r) {
		return
	}
	const both = statusReadable | statusWritable
	events := netpoll.Events(status(ch.status.word.And(^uint32(statusNotified|both))) & both)
	ch.unread = ch.unread || events&netpoll.Readable != 0
	ch.requestUpdate() // so that want is called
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

// setAlarm has the channel updated no later than at, and takeAlarm then returns true. An alarm that is set for sooner
// stays, so a deadline that keeps being put off costs no heap operation until it rings.
func (ch *channel) setAlarm(r *reactor, at time.Duration) {
	if at == seam.Never || ch.timer != nil && ch.alarmAt <= at {
		return
	}
	ch.stopAlarm()
	ch.alarmAt = at
	ch.timer, _ = r.timers.Schedule(at-r.now(), func() { // housekeeping is never refused
		ch.timer, ch.alarmRang = nil, true
		ch.requestUpdate()
	})
}

func (ch *channel) takeAlarm() (rang bool) {
	rang, ch.alarmRang = ch.alarmRang, false
	return rang
}

func (ch *channel) stopAlarm() {
	if ch.timer != nil {
		ch.timer.Cancel()
		ch.timer = nil
	}
}
