package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// checkHolds looks at every hold, wherever it is taken.
func (c *checker) checkHolds(roots []source.Root) {
	for _, file := range c.Files {
		for call := range source.All[*ast.CallExpr](file) {
			if !api.Holds.Has(c.Callee(call)) {
				continue
			}
			h := hold{checker: c, fn: c.FuncAround(call), ofConn: api.ConnHold.Has(c.Callee(call))}
			if h.fn != nil && (!h.ofConn || !servesConnection(roots, h.fn) && !h.defersClose()) {
				h.check(call)
			}
		}
	}
}

// servesConnection reports whether fn is given to loop.Serve, so that its return closes the connection and ends the holds.
func servesConnection(roots []source.Root, fn *source.Func) bool {
	return slices.ContainsFunc(roots, func(root source.Root) bool {
		return root.Place == api.Connection && slices.ContainsFunc(root.Targets, func(t source.Target) bool { return t.Func == fn })
	})
}

// A hold is one call of Hold.
type hold struct {
	*checker
	fn      *source.Func
	ofConn  bool
	release *types.Var // nil if it is discarded
	err     *types.Var // nil if there is none
	seen    map[*cfg.Block]bool
}

func (h *hold) check(call *ast.CallExpr) {
	stmt := h.Parent(call)
	switch stmt.(type) {
	case *ast.DeferStmt:
		h.report("hold", call.Pos(), "this defers taking the hold, which is then never released; take it now, and defer its release function")
		return
	case *ast.ExprStmt, *ast.GoStmt:
	case *ast.AssignStmt, *ast.ValueSpec:
		if !h.bind(stmt, call) {
			return
		}
	default: // the release function is passed on, returned or called
		return
	}
	h.seen = map[*cfg.Block]bool{}
	for _, b := range h.Graph(h.fn).Blocks {
		i := slices.Index(b.Nodes, stmt)
		if i < 0 || !b.Live {
			continue
		}
		switch ret := h.unreleased(b, i+1, h.err); {
		case ret == nil:
		case h.release == nil:
			h.report("hold", call.Pos(), "the release function of this hold is discarded, so the hold delays a graceful shutdown; "+
				"keep the function, and call it when the work is done")
		default:
			h.report("hold", call.Pos(), "this hold is not released before the return at %s, so it delays a graceful shutdown; "+
				"write defer %s(), or call it on that path", h.Where(ret.Pos()), h.release.Name())
		}
	}
}

// bind finds the variables that take the results. It returns false if the release function is stored where it cannot be
// followed, which is anywhere but in a new variable.
func (h *hold) bind(stmt ast.Node, call *ast.CallExpr) bool {
	for _, a := range source.Assignments(stmt) {
		switch v := h.Var(a.Target); {
		case ast.Unparen(a.Value) != call || source.IsBlank(a.Target):
		case a.Index > 0:
			h.err = v
		case v != nil && v.Pos() == a.Target.Pos():
			h.release = v
		default:
			return false
		}
	}
	return true
}

// unreleased returns a return that can be reached from node i of b with the hold still taken, or nil. err is the variable
// that has the error of Hold, if one still does.
func (h *hold) unreleased(b *cfg.Block, i int, err *types.Var) *ast.ReturnStmt {
	for _, n := range b.Nodes[i:] {
		if h.releases(n) {
			return nil
		}
		if slices.ContainsFunc(source.Assignments(n), func(a source.Assignment) bool { return h.Var(a.Target) == err }) {
			err = nil
		}
	}
	if ret := b.Return(); ret != nil {
		return ret
	}
	for _, next := range h.whileHeld(b, err) {
		if !h.seen[next] {
			h.seen[next] = true
			if ret := h.unreleased(next, 0, err); ret != nil {
				return ret
			}
		}
	}
	return nil
}

// whileHeld returns the successors of b, without the one that is for Hold having failed.
func (h *hold) whileHeld(b *cfg.Block, err *types.Var) []*cfg.Block {
	condition := h.Condition(b)
	if condition == nil || err == nil || !h.uses(condition, err) {
		return h.Successors(b, nil)
	}
	if test, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && (h.IsNil(test.X) || h.IsNil(test.Y)) {
		if test.Op == token.EQL {
			return b.Succs[:1]
		}
		return b.Succs[1:]
	}
	return nil // some other test of the error, of which either side may be the failure
}

// releases reports whether n does anything with the release function, or closes a connection.
func (h *hold) releases(n ast.Node) bool {
	if all := source.Assignments(n); len(all) == 1 && source.IsBlank(all[0].Target) && h.release != nil && h.Var(all[0].Value) == h.release {
		return false
	}
	return h.release != nil && h.uses(n, h.release) || h.ofConn && h.closes(n)
}

func (h *hold) closes(n ast.Node) bool {
	for id := range source.All[*ast.Ident](n) {
		if api.Closes.Has(h.Object(id)) || api.CloseView.Has(h.Object(id)) {
			return true
		}
	}
	return false
}

func (h *hold) defersClose() bool {
	return slices.ContainsFunc(slices.Collect(source.All[*ast.DeferStmt](h.fn.Body)), func(stmt *ast.DeferStmt) bool {
		return h.closes(stmt)
	})
}

func (h *hold) uses(n ast.Node, v *types.Var) bool {
	return slices.ContainsFunc(h.Mentions(v), func(id *ast.Ident) bool { return n.Pos() <= id.Pos() && id.Pos() < n.End() })
}
