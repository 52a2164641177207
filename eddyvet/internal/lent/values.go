package lent

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// holds reports whether a result of e is lent bytes, or has some inside it.
func (v *visit) holds(e ast.Expr, result int) bool {
	t := v.Underlying(e)
	if tuple, ok := t.(*types.Tuple); ok && result < tuple.Len() {
		t = tuple.At(result).Type()
	}
	if !canPoint(t) {
		return false
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return v.variable(v.Var(e))
	case *ast.SliceExpr:
		limit := v.TypesInfo.Types[e.Max].Value
		return (limit == nil || limit.String() != "0") && v.holds(e.X, 0)
	case *ast.IndexExpr:
		return v.allPartsHold(e.X)
	case *ast.UnaryExpr:
		return e.Op == token.AND && v.holds(e.X, 0)
	case *ast.CompositeLit:
		return slices.ContainsFunc(e.Elts, func(element ast.Expr) bool {
			if keyed, ok := element.(*ast.KeyValueExpr); ok {
				element = keyed.Value
			}
			return v.holds(element, 0)
		})
	case *ast.FuncLit:
		return v.captures(e)
	case *ast.CallExpr:
		return v.callHolds(e, result)
	}
	return false
}

func (v *visit) anyHolds(list []ast.Expr) bool {
	return slices.ContainsFunc(list, func(e ast.Expr) bool { return v.holds(e, 0) })
}

// allPartsHold is holds for the elements of e. Those of a literal may be a mixture.
func (v *visit) allPartsHold(e ast.Expr) bool {
	return v.holds(e, 0) && !slices.ContainsFunc(v.Origins(e, nil), func(o source.Origin) bool {
		_, isLiteral := o.Expr.(*ast.CompositeLit)
		return isLiteral
	})
}

// canPoint reports whether a value of the type can refer to lent bytes. An error is taken not to.
func canPoint(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return false
	case *types.Array:
		return canPoint(t.Elem())
	}
	return !types.Identical(t.Underlying(), types.Universe.Lookup("error").Type().Underlying())
}

func (v *visit) callHolds(call *ast.CallExpr, result int) bool {
	switch {
	case v.TypesInfo.Types[call.Fun].IsType(), api.Aliases.Has(v.Callee(call)):
		return v.holds(call.Args[0], 0)
	case v.Builtin(call) == "append": // bytes are copied, but slices of them are not
		return !isBytes(v.Underlying(call)) && v.anyHolds(call.Args)
	}
	callee := v.enter(call)
	return callee != nil && callee.returns[result]
}

// captures reports whether a literal uses lent bytes from outside it, for more than their length.
func (v *visit) captures(literal *ast.FuncLit) bool {
	for id := range source.All[*ast.Ident](literal.Body) {
		variable := v.Var(id)
		if variable == nil || literal.Pos() <= variable.Pos() && variable.Pos() < literal.End() {
			continue
		}
		if selector, ok := v.Parent(id).(*ast.SelectorExpr); ok && v.Var(selector) != nil && !isBytes(v.Underlying(selector)) {
			continue // another field of a struct that holds some
		}
		if use := v.Builtin(v.Parent(id)); use != "len" && use != "cap" && v.variable(variable) {
			return true
		}
	}
	return false
}

func (v *visit) assigns(a source.Assignment) bool {
	switch {
	case a.Value == nil || !canPoint(v.Underlying(a.Target)):
		return false
	case a.Ranged:
		return v.allPartsHold(a.Value)
	}
	return v.holds(a.Value, a.Index)
}

// variable reports whether a parameter or a local variable, which may be nil, holds lent bytes whenever it holds any.
func (v *visit) variable(x *types.Var) bool {
	if x == nil || x.IsField() || !v.fn.Contains(x.Pos()) || v.Owner(x) != nil && !v.lent[x] {
		return false
	}
	if slices.Contains(v.open, x) {
		return v.lent[x] || isBytes(x.Type()) && v.seeded(x)
	}
	v.open = append(v.open, x)
	defer func() { v.open = v.open[:len(v.open)-1] }()
	found := v.lent[x]
	for _, a := range v.Assigned(x) {
		switch {
		case v.assigns(a):
			found = true
		case a.Value == nil || !v.isEmpty(a.Value):
			return false
		}
	}
	return found && !v.mayBeRepaired(x)
}

// seeded reports whether the first value of x is lent, which settles an assignment such as "rest = rest[n:]".
func (v *visit) seeded(x *types.Var) bool {
	if first := slices.Index(v.open, x); slices.Contains(v.open[first+1:], x) {
		return false
	}
	v.open = append(v.open, x)
	defer func() { v.open = v.open[:len(v.open)-1] }()
	return v.assigns(v.Assigned(x)[0])
}

// isEmpty reports whether e is nil, or a new slice of slices with nothing lent in it yet.
func (v *visit) isEmpty(e ast.Expr) bool {
	return v.IsNil(e) || v.Builtin(e) == "make" && !isBytes(v.Underlying(e))
}

// mayBeRepaired reports whether the bytes inside x may be replaced by copies, through a part of it or by a method.
func (v *visit) mayBeRepaired(x *types.Var) bool {
	if isBytes(x.Type()) {
		return false
	}
	for _, id := range v.Mentions(x) {
		switch part := v.Parent(id).(type) {
		case *ast.SelectorExpr:
			if method, ok := v.Object(part).(*types.Func); ok && method.Pkg() == v.Pkg || v.isTarget(part) && canPoint(v.Underlying(part)) {
				return true
			}
		case *ast.IndexExpr:
			if v.isTarget(part) {
				return true
			}
		}
	}
	return false
}

func (v *visit) isTarget(e ast.Expr) bool {
	stmt, ok := v.Parent(e).(*ast.AssignStmt)
	return ok && slices.Contains(stmt.Lhs, e)
}
