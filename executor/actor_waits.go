package executor

import "github.com/eddy/eddy/internal/core/waits"

// A replier is an actor as what its futures wait for.
type replier[S any] Actor[S]

func (a *replier[S]) WaitsFor(s *waits.Search) waits.Node {
	if r := a.holder.Load(); r != nil {
		return r // which keeps the actor until it has ended, and then clears its mark
	}
	s.MayChange()
	if a.entry != nil {
		if earlier := a.entry.predecessor.Load(); earlier != nil {
			return (*replier[S])(&earlier.Actor)
		}
	}
	return nil
}
