package executor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// membersOf returns the executors of s, of which a group may have one twice. A type of the user's that wraps a service has
// that one's Terminated, and is known by it.
func membersOf(s Service) ([]*Executor, error) {
	if s == nil {
		return nil, errNilService
	}
	if members := seam.MembersOf[*Executor](s); members != nil {
		return *members, nil
	}
	e := s.NextExecutor()
	if e == nil {
		return nil, errors.New("executor: the service has no executor")
	}
	if s.Terminated() == e.Terminated() {
		return []*Executor{e}, nil
	}
	if parent := e.Parent(); parent != nil && parent.Terminated() == s.Terminated() {
		if members := seam.MembersOf[*Executor](parent); members != nil {
			return *members, nil
		}
	}
	return nil, fmt.Errorf("executor: the members of a %T are not known; pass the group itself, or embed it", s)
}

// homeOf returns one executor of s, without taking a group's next choice.
func homeOf(s Service) *Executor {
	if members := seam.MembersOf[*Executor](s); members != nil {
		return (*members)[0]
	}
	return s.NextExecutor()
}

// stopsWith reports whether all of s's executors are e, or in its group.
func stopsWith(s Service, e *Executor) bool {
	parent, members := e.Parent(), seam.MembersOf[*Executor](s)
	if members != nil {
		return slices.Contains(*members, e)
	}
	ex, single := s.(promise.Executor)
	return single && (ex.InLoop() || parent != nil && s.NextExecutor().Parent() == parent)
}
