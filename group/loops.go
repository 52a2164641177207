package group

import (
	"cmp"
	"context"
	"errors"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// Loops is a group of event loops.
type Loops struct {
	*Group[*loop.Loop]
}

// NewLoops returns a group of n loops, as [New] does. Each has cfg, with its index added to the name.
func NewLoops(n int, cfg loop.Config, opts ...Option) (*Loops, error) {
	g, err := New(n, func(i int) (*loop.Loop, error) {
		cfg := cfg
		cfg.Executor = numbered(cfg.Executor, i)
		return loop.New(cfg)
	}, opts...)
	if err != nil {
		return nil, err
	}
	loops := &Loops{g}
	g.adopt(loops)
	return loops, nil
}

// Register is [loop.Loop.Register] on the next member.
func (g *Loops) Register(ch loop.Channel) *promise.Future[struct{}] {
	for {
		// A loop that refuses a channel closes it, so first make sure that the loop stays open.
		i := g.pick()
		core := seam.Of(g.executors[i]).Core
		switch err := core.AddChannel(); {
		case err == nil:
			registered := g.members[i].Register(ch)
			core.RemoveChannel()
			return registered
		case !g.tryAnother(i, err):
			return g.members[i].Register(ch)
		}
	}
}

// Dial is [loop.Loop.Dial] on the next member.
func (g *Loops) Dial(ctx context.Context, network, address string, h *loop.Handler, cfg loop.ConnConfig) *promise.Future[*loop.Conn] {
	for {
		i := g.pick()
		dialed := g.members[i].Dial(ctx, network, address, h, cfg)
		if _, err := dialed.Result(); !g.tryAnother(i, err) {
			return dialed
		}
	}
}

// SetIORatio is [loop.Loop.SetIORatio] on every member.
func (g *Loops) SetIORatio(ratio int) error {
	for _, l := range g.members {
		if err := l.SetIORatio(ratio); err != nil {
			return err
		}
	}
	return nil
}

// RebuildPollers is [loop.Loop.RebuildPoller] on every member. The future completes when all have tried, with their
// errors joined.
func (g *Loops) RebuildPollers() *promise.Future[struct{}] {
	rebuilds := make([]*promise.Future[struct{}], len(g.members))
	for i, l := range g.members {
		rebuilds[i] = l.RebuildPoller()
	}
	return joined(g.members[0], rebuilds)
}

// joined returns a future that completes after all of fs, with their errors joined.
func joined(ex promise.Executor, fs []*promise.Future[struct{}]) *promise.Future[struct{}] {
	return promise.Map(promise.Settled(ex, fs...), func(outcomes []promise.Outcome[struct{}]) (struct{}, error) {
		errs := make([]error, len(outcomes))
		for i, o := range outcomes {
			errs[i] = o.Err
		}
		return struct{}{}, errors.Join(errs...)
	})
}

// Stats returns the sum of the members' counters, the worst of their queue delays, and the first one's back end.
func (g *Loops) Stats() loop.Stats {
	var sum loop.Stats
	for _, i := range g.distinct {
		s := g.members[i].Stats()
		addStats(&sum.Stats, s.Stats)
		sum.Backend = cmp.Or(sum.Backend, s.Backend)
		sum.Rebuilds += s.Rebuilds
		sum.Channels += s.Channels
		sum.Accepted += s.Accepted
		sum.BytesRead += s.BytesRead
		sum.BytesWritten += s.BytesWritten
		sum.Opened += s.Opened
		addCloses(&sum.Closed, s.Closed)
		sum.Buffered += s.Buffered
		sum.Unwritable += s.Unwritable
		sum.Handshakes += s.Handshakes
		sum.FailedHandshakes += s.FailedHandshakes
	}
	return sum
}

func addCloses(sum *loop.Closes, c loop.Closes) {
	sum.Clean += c.Clean
	sum.Broken += c.Broken
	sum.TimedOut += c.TimedOut
	sum.OverLimit += c.OverLimit
	sum.Shutdown += c.Shutdown
	sum.Other += c.Other
}
