package executor

import (
	"sync"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
)

// Current returns the executor on which the caller runs, in a callback or a routine. Anywhere else it returns nil.
func Current() *Executor {
	if local := goroutine.Mine(); local != nil {
		e, _ := local.Executor.(*Executor)
		return e
	}
	return nil
}

// A Local has a value for each executor. State that is kept in one needs no lock, on any number of loops. An executor keeps
// its Locals until it terminates, so make one for the program or for a server, not for each request.
type Local[T any] struct {
	init   func(*Executor) T
	values sync.Map // a *T for each *Executor
}

// NewLocal returns a Local whose values init makes, each on its executor at the first Get there. init cannot wait. If it
// is nil, they are the zero T.
func NewLocal[T any](init func(*Executor) T) *Local[T] { return &Local[T]{init: init} }

// Get returns the value of the caller's executor. It panics off an executor.
func (l *Local[T]) Get() T {
	e := Current()
	if e == nil {
		panic("executor: Local.Get was called off an executor, where there is no value; call it in a callback or a routine, " +
			"outside Block and Go, or use Each")
	}
	entry, _ := l.values.Load(e)
	if v, ok := entry.(*T); ok {
		return *v
	}
	return l.make(e)
}

func (l *Local[T]) make(e *Executor) (v T) {
	if l.init != nil {
		running := e.local.Routine
		e.local.Routine = nil // or another routine could ask for the value while init waits
		defer func() { e.local.Routine = running }()
		v = l.init(e)
	}
	l.values.Store(e, &v)
	forget := func() { l.values.Delete(e) }
	e.addHook(inlineHook(seam.Terminated, forget))
	seam.OnCrash(e.seams.Host, forget)
	return v
}

// Each submits fn once to each executor of s, and returns a future for the results, in the members' order, or for the first
// error. It is the way to read a [Local] everywhere.
func Each[T any](s Service, fn func() (T, error)) *promise.Future[[]T] {
	members, err := membersOf(s)
	if err != nil {
		return promise.Rejected[[]T](nil, err)
	}
	var results []*promise.Future[T]
	seen := make(map[*Executor]bool, len(members))
	for _, e := range members {
		if !seen[e] {
			seen[e], results = true, append(results, Submit(e, fn))
		}
	}
	return promise.All(members[0], results...)
}
