package group

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/graceful"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// This file plugs a group into its members' shutdown, whose stages are in executor/stages.go. The group stops its
// servers, gives the members one coordinator with ShutdownTogether, and sums their reports.

type shutdown struct {
	terminated *promise.Promise[executor.Report]

	mu       sync.Mutex
	begun    atomic.Bool       // written under mu
	watchers list.List[func()] // called when the shutdown begins
}

// ShutdownGracefully is [executor.Executor.ShutdownGracefully] for the whole group. The members close at the same
// instant, when all of them are quiet, so that work which hops between them is not cut off.
func (g *Group[M]) ShutdownGracefully(quiet, timeout time.Duration) *promise.Future[executor.Report] {
	if err := graceful.Check(quiet, timeout); err != nil {
		return promise.Rejected[executor.Report](g.members[0], err)
	}
	g.shutdown.begin()
	_ = executor.ShutdownTogether(quiet, timeout, g.executors...) // the arguments were checked
	return g.Terminated()
}

// Shutdown is [executor.Executor.Shutdown] for the whole group.
func (g *Group[M]) Shutdown(ctx context.Context) error {
	return graceful.Shutdown(ctx, g.inLoop, g.unfinished, g.ShutdownGracefully)
}

func (g *Group[M]) unfinished() error {
	errs := make([]error, len(g.members))
	for _, i := range g.distinct {
		errs[i] = seam.Of(g.executors[i]).Core.Unfinished()
	}
	return errors.Join(errs...)
}

func (g *Group[M]) inLoop() bool {
	return slices.ContainsFunc(g.executors, (*executor.Executor).InLoop)
}

// ShutdownNow is [executor.Executor.ShutdownNow] for every member.
func (g *Group[M]) ShutdownNow() *promise.Future[executor.Report] {
	g.shutdown.begin()
	for _, e := range g.executors {
		e.ShutdownNow()
	}
	return g.Terminated()
}

// Terminated returns the future that completes after the last member's, with their reports summed and their
// errors joined. It cannot be canceled.
func (g *Group[M]) Terminated() *promise.Future[executor.Report] {
	return g.shutdown.terminated.Future()
}

// State returns the state of the least advanced member.
func (g *Group[M]) State() executor.State {
	state := executor.Terminated
	for _, m := range g.members {
		state = min(state, m.State())
	}
	return state
}

// watchMembers has the last member's listener complete the group's future itself. A further step would queue behind
// a user's listener on some member's Terminated, which may be waiting for the group.
func (g *Group[M]) watchMembers() {
	p := promise.Derive[executor.Report](g.members[0].Terminated())
	p.SetUncancelable()
	g.shutdown.terminated = p
	var ended atomic.Int64
	for _, m := range g.members {
		m.Terminated().OnComplete(func(executor.Report, error) {
			if int(ended.Add(1)) == len(g.members) {
				p.Complete(g.outcome())
			}
		})
	}
}

// outcome sums the reports of the terminated members, and joins their errors. Each executor counts once.
func (g *Group[M]) outcome() (sum executor.Report, err error) {
	errs := make([]error, len(g.members))
	for _, i := range g.distinct {
		var report executor.Report
		report, errs[i] = g.members[i].Terminated().Result()
		addReport(&sum, report)
	}
	return sum, errors.Join(errs...)
}

func addReport(sum *executor.Report, r executor.Report) {
	sum.TimedOut = sum.TimedOut || r.TimedOut
	sum.CanceledTimers += r.CanceledTimers
	sum.AbortedChannels += r.AbortedChannels
	sum.Abandoned += r.Abandoned
	sum.Dropped += r.Dropped
}

// rollBack shuts down the members of a group that could not be completed.
func (g *Group[M]) rollBack() {
	for _, m := range g.members {
		m.ShutdownGracefully(0, executor.DefaultShutdownTimeout)
	}
	for _, m := range g.members {
		_, _ = m.Terminated().Await(context.Background()) // the caller has a better error to return
	}
}

func (s *shutdown) begin() {
	s.mu.Lock()
	s.begun.Store(true)
	watchers := slices.Collect(s.watchers.Drain())
	s.mu.Unlock()
	for _, fn := range watchers {
		fn()
	}
}

// watch calls fn when the shutdown begins, which may be now, unless stop is called first.
func (s *shutdown) watch(fn func()) (stop func()) {
	node := &list.Node[func()]{Value: fn}
	s.mu.Lock()
	s.watchers.Push(node)
	begun := s.begun.Load()
	s.mu.Unlock()
	if begun {
		s.begin()
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watchers.Remove(node)
	}
}
