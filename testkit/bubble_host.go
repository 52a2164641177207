package testkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/internal/sim/plain"
	"github.com/eddy/eddy/promise"
)

// A Host is a machine for ordinary Go, from one boot to its crash: net/http, grpc-go or a database driver, given the Host's
// Listen and DialContext. It shares its address and its faults with the loops that have its name.
//
// Its goroutines cannot be stopped. A crash fails their sockets and ends the context of [Host.Go], and so does the end of the
// run. A pause holds their sockets, but not their timers. No skew reaches time.Now.
type Host struct {
	sim     *Sim
	life    *life
	sockets plain.Host
	ctx     context.Context
	cancel  context.CancelFunc
}

// writeRoom is as much as Linux lets a socket's send buffer grow to by default.
const writeRoom = 4 << 20

// Host returns the named host, and boots it if it is down. It needs [Config.Bubble].
func (s *Sim) Host(name string) *Host {
	s.t.Helper()
	if s.bubble == nil {
		s.check(errors.New("Host needs Config.Bubble"))
	}
	network, err := s.net.Host(name)
	s.check(err)
	h := &Host{sim: s, life: s.boot(name)}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.sockets = plain.Host{
		Network: tracedNetwork{network, s, h.life}, Dead: h.ctx.Done(), Room: cmp.Or(s.cfg.Network.Buffer, writeRoom),
		Enlist: func(name string, step func()) func() { return s.enlist(h.life, name, step) },
	}
	if s.veil != nil {
		h.sockets.Network = veiledNetwork{s.veil, h.sockets.Network}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h.life.plain = cmp.Or(h.life.plain, h)
	return h.life.plain
}

// Listen is [net.Listen] on the host, for "tcp" and "unix".
func (h *Host) Listen(network, addr string) (net.Listener, error) {
	return h.sockets.Listen(network, addr)
}

// DialContext is that of a [net.Dialer] on the host, for "tcp" and "unix". It blocks, so a routine calls it in [executor.Block].
func (h *Host) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	if ctx == nil {
		return nil, errors.New("testkit: the ctx given to DialContext is nil")
	}
	return h.sockets.Dial(ctx, network, addr)
}

// Go starts fn on a goroutine, in a step of its own, unless the host has crashed by then. A panic fails the run, and require works.
func (h *Host) Go(fn func(context.Context)) {
	h.sim.t.Helper()
	h.start(fn, func() {})
}

// Do is [Host.Go], and steps the simulation until fn has returned.
func (h *Host) Do(fn func(context.Context)) {
	s := h.sim
	s.t.Helper()
	if isClosed(h.life.over) {
		s.check(fmt.Errorf("Do on %s, which has crashed since: Sim.Host boots it again", h.life.host.name))
	}
	var returned atomic.Bool
	h.start(fn, func() { returned.Store(true) })
	s.check(s.drive(goal{what: "the function given to Do to return", reached: returned.Load, horizon: seam.Never}))
}

func (h *Host) start(fn func(context.Context), returned func()) {
	s, name := h.sim, h.life.host.name
	if fn == nil {
		s.t.Helper()
		s.check(errors.New("the fn given to Go or Do is nil"))
	}
	o := s.originOf("goroutine")
	call := func() {
		trap.Run(func() { fn(h.ctx) }, func(fault *promise.PanicError) { s.failTest(name, fault) })
	}
	if s.veil != nil {
		call = s.veil.once(call)
	}
	s.aside(func() {
		s.after(h.life, 0, func() {
			s.beginCallback(name, o)
			go func() {
				defer s.stir()
				defer returned()
				call()
			}()
		})
	})
}

// endHosts lets the goroutines of ordinary Go find out that the run is over.
func (s *Sim) endHosts() {
	s.mu.Lock()
	var all []*Host
	for _, h := range s.hosts {
		all = append(all, h.life.plain)
	}
	s.mu.Unlock()
	for _, h := range all {
		if h != nil {
			h.cancel()
		}
	}
}
