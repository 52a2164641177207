package group

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// A Server accepts connections on one group of loops and serves them on another. That gives the three reactor
// models: one loop for everything, one boss with workers, and several bosses with workers.
//
// A member that was shut down by itself is given no listener and no connection. A listener that it has already closes
// with it, and is not moved to another member.
type Server struct {
	// Boss accepts. If it is nil, the workers accept too.
	Boss *Loops

	// Workers serve the connections, each on the member that their chooser picks.
	Workers *Loops

	Handler *loop.Handler
	Conn    loop.ConnConfig

	// ReusePort gives every accepting loop a listener of its own, and the kernel spreads the connections among them.
	// With no Boss, each connection then stays where it was accepted. Otherwise only one loop listens.
	ReusePort bool
}

// A Listener is a [Server] that is listening. It closes when either of the server's groups begins to shut down.
type Listener struct {
	listeners []*loop.Listener
	closed    atomic.Bool // by the user

	mu      sync.Mutex
	unwatch []func()
}

// Listen listens as [loop.Loop.Listen] does.
func (s Server) Listen(network, address string) (*Listener, error) {
	if s.Workers == nil {
		return nil, errors.New("group: Server.Workers is nil")
	}
	if s.Workers.State() >= executor.ShuttingDown {
		return nil, fmt.Errorf("group: Server.Workers: %w", executor.ErrShutdown)
	}
	boss := cmp.Or(s.Boss, s.Workers)
	cfg := loop.ListenConfig{Handler: s.Handler, Conn: s.Conn, ReusePort: s.ReusePort, Worker: s.Workers.Next}
	if s.ReusePort && s.Boss == nil {
		cfg.Worker = nil
	}

	ln := new(Listener)
	for _, l := range boss.accepting(s.ReusePort) {
		one, err := l.ListenWith(network, address, cfg)
		if err != nil {
			return nil, errors.Join(err, ln.stop())
		}
		ln.listeners = append(ln.listeners, one)
		address = one.Addr().String() // with the port that the kernel chose
	}
	for _, g := range []*Loops{boss, s.Workers} {
		unwatch := g.shutdown.watch(func() { _ = ln.stop() }) // there is nobody to tell
		ln.mu.Lock()
		ln.unwatch = append(ln.unwatch, unwatch)
		ln.mu.Unlock()
	}
	return ln, nil
}

// accepting returns the members that a new server listens on: all that are serving, or the next of those. If none is
// serving, it returns one that will refuse.
func (g *Loops) accepting(all bool) []*loop.Loop {
	first := 0
	if !all {
		// Not Next, which would cost the first worker its turn.
		first = int((g.listens.Add(1) - 1) % uint32(len(g.members)))
	}
	first = g.servingFrom(first)
	loops := []*loop.Loop{g.members[first]}
	for i := first + 1; all && i < len(g.members); i++ {
		if !g.left(i) {
			loops = append(loops, g.members[i])
		}
	}
	return loops
}

// Addr returns the address that the server is bound to.
func (ln *Listener) Addr() net.Addr { return ln.listeners[0].Addr() }

// Close stops listening, and leaves the accepted connections alone. The address is free when it returns.
// A second call returns [net.ErrClosed].
func (ln *Listener) Close() error {
	if ln.closed.Swap(true) {
		return &net.OpError{Op: "close", Net: ln.Addr().Network(), Addr: ln.Addr(), Err: net.ErrClosed}
	}
	return ln.stop()
}

func (ln *Listener) stop() error {
	ln.mu.Lock()
	defer ln.mu.Unlock()
	for _, unwatch := range ln.unwatch {
		unwatch()
	}
	ln.unwatch = nil
	var errs []error
	for _, one := range ln.listeners {
		if err := one.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
