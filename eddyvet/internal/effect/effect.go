// Package effect works out what a function does that matters on an executor: where it blocks or waits, what it has locked
// meanwhile, and whether it leaves its thread as it found it.
//
// A function is summed up once for each set of arguments that can be told apart, so a helper is judged by its caller. A lock
// counts as held only if it is held on every path.
package effect

import (
	"go/ast"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// A Kind is what an effect does.
type Kind int

// These are the kinds.
const (
	// Blocks holds up the executor.
	Blocks Kind = iota

	// Awaits suspends a routine, and fails in any other callback.
	Awaits

	// Suspends may suspend a routine, and is legal in any other callback.
	Suspends

	// WaitsLocked is either of those two while a mutex is held, or inside Once.Do.
	WaitsLocked

	// WaitsPinned is either of those two after runtime.LockOSThread.
	WaitsPinned

	// SecuresView gives a view to crypto/tls, which holds locks of its own while the view waits.
	SecuresView
)

// An Effect is one operation that a function may come to.
type Effect struct {
	Kind   Kind
	Path   source.Path
	Advice string      // what to write instead; for Blocks and Awaits
	Lock   source.Step // what is held; for WaitsLocked and WaitsPinned

	// Home is the function in which to report it, if that is not the one that was given to the executor.
	Home *source.Func

	// MayBeReady says that it waits for something that was begun earlier, which a listener can know to have ended.
	MayBeReady bool
}

// A Summary is what a function does.
type Summary struct {
	Effects []Effect

	// Unbalanced leads to a LockOSThread or an UnlockOSThread that some return does not undo. It is nil if there is none.
	Unbalanced source.Path

	pins     pins // what every return leaves
	releases bool // it may unlock a mutex or a thread that its caller has locked
}

// A Finder sums up the functions of one package.
type Finder struct {
	*source.Package
	connections map[*source.Func]bool // the functions of loop.Serve
	summaries   map[*source.Frame]Summary
	open        map[*source.Func]bool // those that are being summed up
}

// NewFinder returns a Finder for a package that has these roots.
func NewFinder(p *source.Package, roots []source.Root) *Finder {
	f := &Finder{p, map[*source.Func]bool{}, map[*source.Frame]Summary{}, map[*source.Func]bool{}}
	for _, root := range roots {
		for _, target := range root.Targets {
			if root.Place == api.Connection && target.Func != nil {
				f.connections[target.Func] = true
			}
		}
	}
	return f
}

// Of sums up a function that is given to an executor at the expression given.
func (f *Finder) Of(target source.Target, given ast.Expr) Summary {
	if target.Func != nil {
		return f.summary(f.Enter(target, nil, nil))
	}
	if target.HandedIn {
		given = target.Expr
	}
	w := &walker{Finder: f, recording: true}
	var s state
	w.foreign(&s, target, nil, given.Pos())
	w.leave(s)
	return w.summary
}

func (f *Finder) summary(frame *source.Frame) Summary {
	summary, done := f.summaries[frame]
	if done || f.open[frame.Func] { // a recursive call adds nothing to what the outer one finds
		return summary
	}
	f.open[frame.Func] = true
	defer delete(f.open, frame.Func)
	f.summaries[frame] = (&walker{Finder: f, frame: frame}).walk()
	return f.summaries[frame]
}
