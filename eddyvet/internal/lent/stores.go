package lent

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// outlives reports whether what is assigned to target is evidently still there after the callback.
func (v *visit) outlives(target ast.Expr) bool {
	var whole ast.Expr
	switch target := ast.Unparen(target).(type) {
	case *ast.Ident:
		x := v.Var(target)
		return x != nil && v.isOuter(x)
	case *ast.SelectorExpr:
		whole = target.X
	case *ast.IndexExpr:
		whole = target.X
	default:
		return false
	}
	switch v.Underlying(whole).(type) {
	case *types.Struct, *types.Array: // a local one is a copy
		return v.outlives(whole)
	}
	return v.lasts(whole)
}

// isOuter reports whether a variable is declared outside all that the callback runs.
func (v *visit) isOuter(x *types.Var) bool {
	for fn := range v.reach.funcs {
		if fn.Contains(x.Pos()) {
			return false
		}
	}
	return true
}

// lasts reports whether e evidently is, or points to, something that outlives the callback.
func (v *visit) lasts(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return v.lasts(e.X)
	case *ast.IndexExpr:
		return v.lasts(e.X)
	case *ast.UnaryExpr:
		return v.outlives(e.X)
	case *ast.CallExpr:
		return api.ConnState.Has(v.Callee(e))
	case *ast.Ident:
		x := v.Var(e)
		if x == nil || slices.Contains(v.open, x) {
			return false
		}
		if v.lasting[x] || v.isOuter(x) {
			return true
		}
		v.open = append(v.open, x)
		defer func() { v.open = v.open[:len(v.open)-1] }()
		_, isCopy := x.Type().Underlying().(*types.Struct)
		return !isCopy && slices.ContainsFunc(v.Assigned(x), func(a source.Assignment) bool { return a.Value != nil && v.lasts(a.Value) })
	}
	return false
}

// A reach is the functions that may run before a callback returns.
type reach struct {
	*source.Package
	funcs map[*source.Func]bool

	// partial says that they call a function of the package that cannot be told.
	partial bool
}

func newReach(p *source.Package, callback *source.Func) *reach {
	r := &reach{Package: p, funcs: map[*source.Func]bool{}}
	r.add(callback)
	return r
}

func (r *reach) add(fn *source.Func) {
	if r.funcs[fn] {
		return
	}
	r.funcs[fn] = true
	later := map[ast.Node]bool{}
	ast.Inspect(fn.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.GoStmt:
			return false
		case *ast.FuncLit:
			if !later[n] {
				r.add(r.FuncAround(n))
			}
			return false
		case *ast.CallExpr:
			for i, argument := range n.Args {
				later[argument] = runsLater(r.Package, n, i)
			}
			r.addCallees(n)
		}
		return true
	})
}

func (r *reach) addCallees(call *ast.CallExpr) {
	if fun := r.TypesInfo.Types[call.Fun]; fun.IsType() || fun.IsBuiltin() {
		return
	}
	targets := r.Targets(call.Fun, nil)
	r.partial = r.partial || len(targets) == 0
	for _, target := range targets {
		if target.Func != nil {
			r.add(target.Func)
		} else if target.Object.Pkg() == r.Pkg { // a method of an interface
			r.partial = true
		}
	}
}

// keeps reports whether a store of lent bytes is evidently meant to last, and is not scratch space of the callback's.
func (r *reach) keeps(store source.Assignment) bool {
	place, collects := ast.Unparen(store.Target), false
	if element, ok := place.(*ast.IndexExpr); ok {
		_, collects = r.Underlying(element.X).(*types.Map)
		place = element.X
	}
	x := r.Var(place)
	if x == nil {
		return false
	}
	if call, ok := store.Value.(*ast.CallExpr); ok && r.Builtin(call) == "append" && r.Var(call.Args[0]) == x {
		collects = true
	}
	var readBefore, readDuring, readLater bool
	for _, id := range r.Mentions(x) {
		use, fn := r.Whole(id), r.FuncAround(id)
		// Another package may call Read, on a reader that it was given long before.
		switch during := r.funcs[fn] || fn != nil && fn.Object != nil && fn.Object.Name() == "Read"; {
		case place.Pos() <= id.Pos() && id.Pos() < r.Parent(store.Target).End(): // the store itself
		case r.overwrites(use):
			if during {
				return false
			}
		case !during:
			readLater = true
		case fn == r.FuncAround(place) && id.Pos() < place.Pos():
			readBefore = true
		default:
			readDuring = true
		}
	}
	if x.IsField() && r.resetsStructOf(x) {
		return false
	}
	return collects || readBefore || readLater && !readDuring && (!r.partial || !x.IsField())
}

// overwrites reports whether a mention of a variable replaces or clears what is in it.
func (r *reach) overwrites(use ast.Expr) bool {
	switch parent := r.Parent(use).(type) {
	case *ast.AssignStmt:
		return slices.Contains(parent.Lhs, use)
	case *ast.KeyValueExpr:
		return parent.Key == use
	case *ast.CallExpr:
		return r.Builtin(parent) == "clear" || r.Builtin(parent) == "delete"
	}
	return false
}

// resetsStructOf reports whether the callback assigns a whole struct that has the field, as in "*p = parser{}".
func (r *reach) resetsStructOf(field *types.Var) bool {
	for fn := range r.funcs {
		for stmt := range source.All[*ast.AssignStmt](fn.Body) {
			for _, target := range stmt.Lhs {
				if s, ok := r.Underlying(target).(*types.Struct); ok && slices.Contains(slices.Collect(s.Fields()), field) {
					return true
				}
			}
		}
	}
	return false
}
