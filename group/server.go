package group

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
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

	// Handler serves each connection. Connections on different workers run its callbacks at the same time.
	Handler *loop.Handler

	// Conn configures each connection.
	Conn loop.ConnConfig

	// ReusePort gives every accepting loop a listener of its own, and the kernel spreads the connections among them.
	// With no Boss, each connection then stays where it was accepted. Otherwise only one loop listens.
	ReusePort bool

	// MaxConns bounds the connections of all the server's listeners together, and Backlog the further clients that may
	// wait. See [loop.ListenConfig].
	MaxConns, Backlog int

	// ReplaceStale is as [loop.ListenConfig.ReplaceStale].
	ReplaceStale bool
}

// Listen listens as [loop.Loop.Listen] does.
func (s Server) Listen(network, address string) (*Listener, error) {
	cfg, err := s.listenConfig()
	if err != nil {
		return nil, err
	}
	ln := new(Listener)
	for _, l := range cmp.Or(s.Boss, s.Workers).accepting(s.ReusePort) {
		one, err := l.ListenWith(network, address, cfg)
		if err != nil {
			return nil, errors.Join(err, ln.stop())
		}
		ln.listeners, cfg.Join = append(ln.listeners, one), one
		address = one.Addr().String() // with the port that the kernel chose
	}
	return s.watch(ln), nil
}

// Adopt is Listen on sockets that are listening already, such as those that a parent process has handed over with
// [Listener.Files]. ReusePort and ReplaceStale play no part. It takes over all of them, and closes them if it fails.
func (s Server) Adopt(listeners ...net.Listener) (*Listener, error) {
	s.ReusePort, s.ReplaceStale = false, false
	cfg, err := s.listenConfig()
	if len(listeners) == 0 {
		return nil, errors.New("group: there is no listener to adopt")
	}
	ln := new(Listener)
	for _, nl := range listeners {
		var one *loop.Listener
		if err == nil {
			one, err = loop.AdoptListener(nl, cfg)
		}
		if one != nil {
			ln.listeners, cfg.Join = append(ln.listeners, one), one
			if _, refusal := cmp.Or(s.Boss, s.Workers).accepting(false)[0].Register(one).Result(); !errors.Is(refusal, promise.ErrPending) {
				err = refusal
			}
		} else if nl != nil {
			_ = nl.Close() // err says more
		}
	}
	if err != nil {
		return nil, errors.Join(err, ln.stop())
	}
	return s.watch(ln), nil
}

func (s Server) listenConfig() (cfg loop.ListenConfig, err error) {
	if s.Workers == nil {
		return cfg, errors.New("group: Server.Workers is nil")
	}
	if s.Workers.State() >= executor.ShuttingDown {
		return cfg, fmt.Errorf("group: Server.Workers: %w", executor.ErrShutdown)
	}
	cfg = loop.ListenConfig{
		Handler: s.Handler, Conn: s.Conn, ReusePort: s.ReusePort, Worker: s.Workers.Next,
		MaxConns: s.MaxConns, Backlog: s.Backlog, ReplaceStale: s.ReplaceStale,
	}
	if s.ReusePort && s.Boss == nil {
		cfg.Worker = nil
	}
	return cfg, nil
}

// watch has ln closed when either group begins to shut down.
func (s Server) watch(ln *Listener) *Listener {
	for _, g := range []*Loops{cmp.Or(s.Boss, s.Workers), s.Workers} {
		unwatch := g.shutdown.watch(func() { _ = ln.stop() }) // there is nobody to tell
		ln.mu.Lock()
		ln.unwatch = append(ln.unwatch, unwatch)
		ln.mu.Unlock()
	}
	return ln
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
