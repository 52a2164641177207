package source

import (
	"go/ast"
	"go/token"
	"go/types"
)

// An Assignment gives a value to a variable, a field or an element.
type Assignment struct {
	Target ast.Expr // nil for a field of a struct literal that has no keys
	Value  ast.Expr // nil if it is not known, as when the target's address is taken
	Index  int      // which of Value's results
	Ranged bool     // the target gets Value's keys or elements
}

// Assigned returns the package's assignments to a variable, or to a field of any struct.
func (p *Package) Assigned(v *types.Var) []Assignment { return p.assigned[v] }

// Assignments returns those that a statement or a declaration makes.
func Assignments(n ast.Node) (all []Assignment) {
	pair := func(i int, target ast.Expr, targets int, values []ast.Expr) {
		switch len(values) {
		case targets:
			all = append(all, Assignment{Target: target, Value: values[i]})
		case 1:
			all = append(all, Assignment{Target: target, Value: values[0], Index: i})
		}
	}
	switch n := n.(type) {
	case *ast.AssignStmt:
		if n.Tok != token.ASSIGN && n.Tok != token.DEFINE {
			return []Assignment{{Target: n.Lhs[0]}}
		}
		for i, target := range n.Lhs {
			pair(i, target, len(n.Lhs), n.Rhs)
		}
	case *ast.ValueSpec:
		for i, name := range n.Names {
			pair(i, name, len(n.Names), n.Values)
		}
	case *ast.IncDecStmt:
		return []Assignment{{Target: n.X}}
	case *ast.RangeStmt:
		for _, target := range []ast.Expr{n.Key, n.Value} {
			if target != nil {
				all = append(all, Assignment{Target: target, Value: n.X, Ranged: true})
			}
		}
	}
	return all
}

func (p *Package) indexAssignments(n ast.Node) {
	note := func(v *types.Var, a Assignment) {
		if v != nil {
			p.assigned[v] = append(p.assigned[v], a)
		}
	}
	for _, a := range Assignments(n) {
		note(p.Var(a.Target), a)
	}
	switch n := n.(type) {
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			note(p.Var(n.X), Assignment{Target: n.X})
		}
	case *ast.CompositeLit:
		t := p.Underlying(n)
		if pointer, ok := t.(*types.Pointer); ok { // as for an element of []*T{{…}}
			t = pointer.Elem().Underlying()
		}
		fields, ok := t.(*types.Struct)
		if !ok {
			return
		}
		for i, element := range n.Elts {
			if keyed, ok := element.(*ast.KeyValueExpr); ok {
				note(p.Var(keyed.Key), Assignment{Target: keyed.Key, Value: keyed.Value})
			} else {
				note(fields.Field(i).Origin(), Assignment{Value: element})
			}
		}
	}
}

// IsNil reports whether e is the predeclared nil.
func (p *Package) IsNil(e ast.Expr) bool { return p.TypesInfo.Types[e].IsNil() }

// IsBlank reports whether e is the blank identifier.
func IsBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// Whole returns the selector of which id is the last part, or else id.
func (p *Package) Whole(id *ast.Ident) ast.Expr {
	if selector, ok := p.parents[id].(*ast.SelectorExpr); ok && selector.Sel == id {
		return selector
	}
	return id
}

// Receiver returns what comes before the dot in a call, or nil.
func Receiver(call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}
