package executor

import "github.com/eddy/eddy/internal/core/waits"

// A replier is an actor as what its futures wait for.
type replier[S any] Actor[S]

func (a *replier[S]) WaitsFor(s *waits.Search) waits.Node {
	if w := a.holder.Load(); w != nil {
		return w.node() // which keeps the actor until it has ended, and then clears its mark
	}
	s.MayChange()
	return a.keeper.ahead()
}
