package effect

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

const (
	adviceGo    = "move it into executor.Block in a routine, or into executor.Go in a callback"
	adviceSleep = "use Schedule, or in a routine scheduled.Sleep(e, d).Await(ctx)"
	adviceJoin  = "use an executor.Scope in a routine, or listen to promise.All"
	adviceDial  = "use Loop.Dial, or move it into executor.Block or Go"
	adviceAdopt = "give the socket to package loop with an Adopt call, or move this into executor.Block or Go"
	adviceAwait = "add a listener with OnComplete, or start the work with executor.Async"
	adviceAsync = "start the work with executor.Async, or for an actor with AskAsync"
)

// foreign applies what is known of a function of another package. The call is nil if its arguments cannot be seen.
func (w *walker) foreign(s *state, target source.Target, call *ast.CallExpr, pos token.Pos) {
	fn := target.Object
	path := source.Path{{Pos: pos, Name: api.Short(fn)}}
	switch {
	case api.Locks.Has(fn):
		if name := types.ExprString(target.Receiver); !s.holds(name) {
			s.locks = append(slices.Clip(s.locks), lock{Step: source.Step{Pos: pos, Name: name}})
		}
	case api.Unlocks.Has(fn):
		if name := types.ExprString(target.Receiver); s.holds(name) {
			*s = s.keeping(func(l lock) bool { return l.Name != name })
		} else if call == nil || !w.isDeferred(call) || !w.mentionsBefore(api.Locks.Has, pos) {
			w.release(s)
		}
	case api.LockThread.Has(fn):
		s.pins = s.pins.plus(pins{count: 1, path: path})
	case api.UnlockThread.Has(fn):
		if s.pins.count <= 0 && w.recording && !w.mentionsBefore(api.LockThread.Has, pos) {
			w.summary.releases = true
		}
		s.pins = s.pins.plus(pins{count: -1, path: path})
	case api.Awaits.Has(fn):
		w.awaits(*s, target, path)
	case api.Suspends.Has(fn):
		w.record(*s, Effect{Kind: Suspends, Path: path})
	case api.Sleeps.Has(fn):
		w.blocks(pos, path[0].Name, adviceSleep)
	case api.Joins.Has(fn):
		w.blocks(pos, path[0].Name, adviceJoin)
	case api.Dials.Has(fn):
		w.blocks(pos, path[0].Name, adviceDial)
	case api.FileCalls.Has(fn), api.OtherCalls.Has(fn):
		w.blocks(pos, path[0].Name, adviceGo)
	default:
		w.streams(*s, target, call, path)
	}
	if call != nil {
		w.inline(s, target, call)
	}
}

// inline calls the arguments that the callee runs before it returns.
func (w *walker) inline(s *state, target source.Target, call *ast.CallExpr) {
	for i, argument := range call.Args {
		if place, _ := w.PlaceOf(call, i); place != api.Inline {
			continue
		}
		inside := *s
		if api.Once.Has(target.Object) {
			inside.locks = append(slices.Clip(s.locks), lock{Step: source.Step{Pos: call.Pos(), Name: types.ExprString(target.Receiver)}})
		}
		w.invoke(&inside, argument, nil, argument.Pos())
		*s = s.keeping(func(l lock) bool { return inside.holds(l.Name) })
		s.pins = inside.pins
	}
}

// unlocked returns the name of the mutex that a call unlocks.
func (w *walker) unlocked(call *ast.CallExpr) (name string, ok bool) {
	if !api.Unlocks.Has(w.Callee(call)) {
		return "", false
	}
	return types.ExprString(source.Receiver(call)), true
}
