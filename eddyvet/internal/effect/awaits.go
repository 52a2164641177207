package effect

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// awaits records one of eddy's waits, unless it is for a future that the function can know to be complete.
func (w *walker) awaits(s state, target source.Target, path source.Path) {
	e := Effect{Kind: Awaits, Path: path, Advice: adviceAsync}
	if api.Await.Has(target.Object) {
		complete, begunHere := w.future(target.Receiver, target.Frame)
		_, unnamed := ast.Unparen(target.Receiver).(*ast.CallExpr)
		if complete || (!unnamed || !begunHere) && w.mentionsBefore(api.Completions.Has, path[0].Pos) {
			return
		}
		e.Advice, e.MayBeReady = adviceAwait, !begunHere
	}
	if w.expectsWouldBlock() {
		e.Kind = Suspends
	}
	w.record(s, e)
}

// future reports whether a future may have been made complete, and whether its work is begun by this function.
func (w *walker) future(e ast.Expr, frame *source.Frame) (complete, begunHere bool) {
	for _, origin := range w.Origins(e, frame) {
		callee := w.Callee(origin.Expr)
		complete = complete || api.Complete.Has(callee)
		if fn, ok := callee.(*types.Func); ok && api.Eddy(fn) != "" && w.frame != nil {
			begins := fn.Signature().Recv() == nil || fn.Signature().Params().Len() > 0 // not Future, Closed and the like
			_, unnamed := ast.Unparen(e).(*ast.CallExpr)
			begunHere = begunHere || begins && (w.frame.Func.Contains(origin.Expr.Pos()) || unnamed && origin.Frame != nil)
		}
	}
	return complete, begunHere
}

// expectsWouldBlock reports whether the function, or one around it, knows that a wait fails in a callback.
func (w *walker) expectsWouldBlock() bool {
	if w.frame == nil {
		return false
	}
	outermost := w.frame.Func
	for fn := outermost; fn != nil; fn = w.FuncAround(w.Parent(fn.Node)) {
		outermost = fn
	}
	return w.mentions(outermost, api.WouldBlock.Has, outermost.Node.End())
}

// mentionsBefore reports whether the function's text has a name that matches before pos.
func (w *walker) mentionsBefore(match func(types.Object) bool, pos token.Pos) bool {
	return w.frame != nil && w.mentions(w.frame.Func, match, pos)
}

func (f *Finder) mentions(fn *source.Func, match func(types.Object) bool, before token.Pos) bool {
	for id := range source.All[*ast.Ident](fn.Body) {
		if id.Pos() < before && match(f.TypesInfo.Uses[id]) {
			return true
		}
	}
	return false
}
