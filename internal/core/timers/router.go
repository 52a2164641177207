package timers

import "github.com/eddy/eddy/promise"

// A Router lets package scheduled, which cannot import package group, keep a series of timers on one member of a group.
// A group embeds it under a lower-case alias, which exports nothing.
type Router struct {
	member func(scheduler any, ex promise.Executor) any
}

// NewRouter returns a Router that answers [MemberOf] with member. A type that embeds the group gets the Router too, and
// may have a Schedule of its own, so member must return nil unless scheduler is the group itself.
func NewRouter(member func(scheduler any, ex promise.Executor) any) Router { return Router{member} }

func (r *Router) route(scheduler any, ex promise.Executor) any { return r.member(scheduler, ex) }

// MemberOf returns the member of scheduler whose executor is ex, or nil if scheduler is not one of eddy's groups.
func MemberOf(scheduler any, ex promise.Executor) any {
	if r, ok := scheduler.(interface {
		route(scheduler any, ex promise.Executor) any
	}); ok {
		return r.route(scheduler, ex)
	}
	return nil
}
