package group

import (
	"cmp"
	"errors"
	"net"
	"sync/atomic"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// Listen listens as [loop.Loop.Listen] does, and gives each connection a loop of its own. One that comes at the limit
// is reset, and the first of a run of them is logged. The group's listeners share one further loop.
func (g *PerChannel) Listen(network, address string, h *loop.Handler, cfg loop.ConnConfig) (*loop.Listener, error) {
	return g.boss.ListenWith(network, address, g.listenConfig(h, cfg))
}

// Serve is [PerChannel.Listen] for a listener of any kind, which it takes over as [loop.AdoptListener] does.
func (g *PerChannel) Serve(nl net.Listener, h *loop.Handler, cfg loop.ConnConfig) (*loop.Listener, error) {
	ln, err := loop.AdoptListener(nl, g.listenConfig(h, cfg))
	if err != nil {
		return nil, err
	}
	if _, err := g.boss.Register(ln).Result(); err != nil && !errors.Is(err, promise.ErrPending) {
		return nil, err
	}
	return ln, nil
}

func (g *PerChannel) listenConfig(h *loop.Handler, cfg loop.ConnConfig) loop.ListenConfig {
	refusing := false // the boss's own
	h = cmp.Or(h, new(loop.Handler))
	handler := loop.Handler{OnHandshakeError: h.OnHandshakeError, OnClose: h.OnClose, OnOpen: func(c *loop.Conn) {
		g.arrived(c.Loop())
		c.SetHandler(h)
		if h.OnOpen != nil {
			h.OnOpen(c)
		}
	}}
	return loop.ListenConfig{Handler: &handler, Conn: cfg, Worker: func() *loop.Loop {
		l, err := g.takeForAccepted()
		if err != nil && !refusing && !errors.Is(err, executor.ErrShutdown) {
			g.boss.Logger().Error("eddy: turning connections away", "error", err)
		}
		refusing = err != nil
		return l
	}}
}

// takeForAccepted runs on the boss, which registers the connection before its next task. If the connection fails to
// open, as in a TLS handshake, nobody is told: the sign is that its loop has nothing left to do.
func (g *PerChannel) takeForAccepted() (*loop.Loop, error) {
	t, err := g.take()
	if err != nil {
		return nil, err
	}
	var registered atomic.Bool
	g.expect(t, func() bool { return !registered.Load() || seam.Of(t.loop.Executor).Core.Load() > 0 })
	g.boss.Dispatch(func() { registered.Store(true) })
	return t.loop, nil
}
