package group

import (
	"context"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// ShutdownGracefully is [Group.ShutdownGracefully] for the loops that there are. From now on the group takes no
// more channels.
func (g *PerChannel) ShutdownGracefully(quiet, timeout time.Duration) *promise.Future[executor.Report] {
	if err := graceful.Check(quiet, timeout); err != nil {
		return promise.Rejected[executor.Report](g.boss, err)
	}
	g.seal().ShutdownGracefully(quiet, timeout)
	return g.Terminated()
}

// Shutdown is [executor.Executor.Shutdown] for the whole group.
func (g *PerChannel) Shutdown(ctx context.Context) error {
	return graceful.Shutdown(ctx, func() bool { return g.seal().inLoop() }, func() error { return g.seal().unfinished() }, g.ShutdownGracefully)
}

// ShutdownNow is [executor.Executor.ShutdownNow] for every loop.
func (g *PerChannel) ShutdownNow() *promise.Future[executor.Report] {
	g.seal().ShutdownNow()
	return g.Terminated()
}

// Terminated is as [Group.Terminated].
func (g *PerChannel) Terminated() *promise.Future[executor.Report] { return g.terminated.Future() }

// seal ends the making of loops, and returns those that there are as one fixed group.
func (g *PerChannel) seal() *Group[*loop.Loop] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.all == nil {
		g.all = &Group[*loop.Loop]{members: []*loop.Loop{g.boss}, executors: []*executor.Executor{g.boss.Executor}}
		for _, t := range g.leases {
			g.all.members, g.all.executors = append(g.all.members, t.loop), append(g.all.executors, t.loop.Executor)
		}
		g.all.distinct = firstPlaces(g.all.executors)
		g.all.watchMembers()
		g.all.Terminated().OnComplete(func(r executor.Report, err error) {
			g.countThreads(-g.all.Len())
			g.terminated.Complete(r, err)
		})
	}
	return g.all
}
