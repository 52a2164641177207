package executor

import "github.com/eddy/eddy/internal/core/waits"

// A replier is an actor as what its futures wait for.
type replier[S any] Actor[S]

func (a *replier[S]) WaitsFor(s *waits.Search) bool {
	if r := a.holder.Load(); r != nil {
		return s.Visit(r)
	}
	if a.entry != nil {
		if earlier := a.entry.predecessor.Load(); earlier != nil {
			return s.Visit((*replier[S])(&earlier.Actor))
		}
	}
	return false
}
