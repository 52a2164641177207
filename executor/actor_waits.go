package executor

import "github.com/eddy/eddy/internal/core/waits"

// A replier is an actor as what its futures wait for.
type replier[S any] Actor[S]

func (a *replier[S]) WaitsFor(s *waits.Search) bool {
	if w := a.holder.Load(); w != nil {
		return s.Visit(w.node())
	}
	return s.Visit(a.keeper.ahead())
}
