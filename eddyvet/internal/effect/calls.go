package effect

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

func (w *walker) call(s *state, call *ast.CallExpr) {
	if fun := w.TypesInfo.Types[call.Fun]; fun.IsType() || fun.IsBuiltin() {
		return
	}
	w.invoke(s, call.Fun, call, call.Pos())
}

// invoke calls a function value. The call is nil if another package makes it.
func (w *walker) invoke(s *state, fun ast.Expr, call *ast.CallExpr, pos token.Pos) {
	targets := w.Targets(fun, w.frame)
	before := *s
	for _, target := range targets {
		if *s = before; target.Func != nil {
			w.own(s, target, call, pos)
		} else {
			w.foreign(s, target, call, pos)
		}
	}
	if len(targets) != 1 {
		*s = before
	}
	if call != nil && w.mayUndo(call) {
		s.locks = nil
		s.pins.unknown = s.pins.unknown || s.pins.count != 0
	}
}

// mayUndo reports whether a call is of a plain func() that cannot be seen, and so may be the other half of a lock.
func (w *walker) mayUndo(call *ast.CallExpr) bool {
	_, plain := w.TypesInfo.TypeOf(call.Fun).(*types.Signature)
	return plain && len(call.Args) == 0 && len(w.Targets(call.Fun, w.frame)) != 1
}

func (w *walker) isDeferred(call *ast.CallExpr) bool {
	_, ok := w.Parent(call).(*ast.DeferStmt)
	return ok
}

// own takes over the effects of one of the package's functions.
func (w *walker) own(s *state, target source.Target, call *ast.CallExpr, pos token.Pos) {
	callee := w.Finder.summary(w.Enter(target, call, w.frame))
	step := source.Step{Pos: pos, Name: target.Func.Name}
	handedIn := target.HandedIn
	if call != nil && w.Var(call.Fun) != nil {
		step.Name = w.Var(call.Fun).Name()
		owner := w.Owner(w.Var(call.Fun))
		handedIn = handedIn || owner != nil && owner != w.frame.Func // this literal is a wrapper around it
	}
	during := *s
	if callee.releases {
		during = state{}
		w.release(s)
	}
	type operation struct {
		kind Kind
		pos  token.Pos
	}
	seen := map[operation]bool{}
	for _, e := range callee.Effects {
		op := operation{e.Kind, e.Path.Last().Pos}
		if seen[op] || e.MayBeReady && w.mentionsBefore(api.Completions.Has, pos) {
			continue
		}
		seen[op] = true
		if e.Home == nil && handedIn {
			e.Home = target.Func
		}
		if e.Kind == Awaits && w.expectsWouldBlock() {
			e.Kind = Suspends
		}
		e.Path = e.Path.After(step)
		w.record(during, e)
	}
	if callee.pins.count != 0 {
		callee.pins.path = callee.pins.path.After(step)
	}
	s.pins = s.pins.plus(callee.pins)
}

// release forgets the mutexes, after something has unlocked one that cannot be told from them.
func (w *walker) release(s *state) {
	w.summary.releases = w.summary.releases || w.recording && len(s.locks) == 0
	s.locks = nil
}
