package effect

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

const (
	adviceSend    = "give the channel a buffer, or complete a promise instead"
	adviceReceive = "use executor.Receive in a routine, or a select with a default"
	adviceSelect  = "add a default, or in a routine use executor.Select"
	adviceFuture  = "add a listener with OnComplete, or in a routine use Await"
	adviceContext = "use context.AfterFunc, or in a routine executor.WaitDone"
)

// channel records n if it is a channel operation that blocks.
func (w *walker) channel(n ast.Node) {
	if !w.recording {
		return
	}
	switch parent := w.Parent(n).(type) {
	case *ast.CommClause:
		if stmt, ok := w.Parent(w.Parent(parent)).(*ast.SelectStmt); ok && parent.Comm == n {
			if stmt.Body.List[0] == parent {
				w.selects(stmt)
			}
			return
		}
	case *ast.RangeStmt:
		if _, ok := w.Underlying(parent.X).(*types.Chan); ok && ast.Unparen(parent.X) == n && !w.prepared(parent.X) {
			w.blocks(parent.For, "a range over a channel", adviceReceive)
		}
	}
	switch n := n.(type) {
	case *ast.SendStmt:
		if unbuffered, _ := w.capacity(n.Chan); unbuffered {
			w.blocks(n.Pos(), "a send on an unbuffered channel", adviceSend)
		}
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			w.receives(n)
		}
	}
}

// selects records a select that has no default, unless it has a send that is taken to succeed.
func (w *walker) selects(stmt *ast.SelectStmt) {
	for _, clause := range stmt.Body.List {
		switch comm := clause.(*ast.CommClause).Comm.(type) {
		case nil:
			return
		case *ast.SendStmt:
			if unbuffered, _ := w.capacity(comm.Chan); !unbuffered {
				return
			}
		}
	}
	w.blocks(stmt.Pos(), "a select with no default", adviceSelect)
}

func (w *walker) emptySelects() {
	for stmt := range source.All[*ast.SelectStmt](w.frame.Func.Body) {
		if len(stmt.Body.List) == 0 && w.FuncAround(stmt) == w.frame.Func {
			w.selects(stmt)
		}
	}
}

func (w *walker) receives(receive *ast.UnaryExpr) {
	stmt := w.Parent(receive)
	if clause, ok := w.Parent(stmt).(*ast.CommClause); ok && clause.Comm == stmt {
		return
	}
	_, discarded := stmt.(*ast.ExprStmt)
	_, buffered := w.capacity(receive.X)
	if discarded && (buffered || w.drainsTimer(receive)) || w.prepared(receive.X) { // the first gives back a semaphore
		return
	}
	e := Effect{Kind: Blocks, Path: source.Path{{Pos: receive.Pos(), Name: "a receive from a channel"}}, Advice: adviceReceive, MayBeReady: buffered}
	switch callee := w.Callee(ast.Unparen(receive.X)); {
	case api.Done.Has(callee):
		if w.mentionsBefore(api.Completions.Has, receive.Pos()) {
			return
		}
		_, begunHere := w.future(source.Receiver(ast.Unparen(receive.X).(*ast.CallExpr)), w.frame)
		e.Advice, e.MayBeReady = adviceFuture, !begunHere
	case api.ContextDone.Has(callee):
		e.Advice = adviceContext
	case api.After.Has(callee):
		e.Advice = adviceSleep
	}
	w.record(state{}, e)
}

// drainsTimer recognizes the body of "if !t.Stop() { <-t.C }".
func (w *walker) drainsTimer(receive *ast.UnaryExpr) bool {
	stmt, ok := w.Parent(w.Parent(w.Parent(receive))).(*ast.IfStmt)
	return ok && slices.ContainsFunc(slices.Collect(source.All[*ast.CallExpr](stmt.Cond)), func(call *ast.CallExpr) bool {
		return api.StopTimer.Has(w.Callee(call))
	})
}

// prepared reports whether the function has already closed, measured or filled a channel, and so can know that a receive
// from it will succeed.
func (w *walker) prepared(ch ast.Expr) bool {
	_, buffered := w.capacity(ch)
	for _, id := range w.Mentions(w.Object(ch)) {
		if id.Pos() >= ch.Pos() || w.FuncAround(id) != w.frame.Func {
			continue
		}
		use := w.Parent(w.Whole(id))
		if _, sends := use.(*ast.SendStmt); sends && buffered || w.Builtin(use) == "close" || w.Builtin(use) == "len" {
			return true
		}
	}
	return false
}

// capacity reports whether a channel is always made with no buffer, and whether it is ever made with one. If its make
// cannot be seen, it is neither.
func (w *walker) capacity(ch ast.Expr) (unbuffered, buffered bool) {
	origins := w.Origins(ch, w.frame)
	unbuffered = len(origins) > 0
	for _, origin := range origins {
		call, ok := origin.Expr.(*ast.CallExpr)
		if !ok || w.Builtin(call) != "make" {
			unbuffered = false
		} else if len(call.Args) > 1 {
			if size := w.TypesInfo.Types[call.Args[1]].Value; size == nil || constant.Sign(size) != 0 {
				unbuffered, buffered = false, true
			}
		}
	}
	return unbuffered, buffered
}
