package source

import (
	"go/ast"
	"go/types"
	"slices"
)

// An Origin is an expression from which a value may come, and which cannot be followed further. If the value may come from
// outside the package, that is the name through which it comes.
type Origin struct {
	Expr  ast.Expr
	Frame *Frame // in which Expr is evaluated; nil if any

	// Uncertain says that this is one of several values, so it may never get to where it was asked for.
	Uncertain bool

	// HandedIn says that the value is an argument from one of a function's callers.
	HandedIn bool
}

// maxSteps bounds the expressions that one search for origins looks at.
const maxSteps = 500

// Origins follows e back through variables, fields, parameters and the results of the package's functions. It takes no
// notice of the order of statements, and leaves out nil.
func (p *Package) Origins(e ast.Expr, frame *Frame) []Origin {
	return (&search{Package: p}).origins(e, 0, frame)
}

type search struct {
	*Package
	open  []ast.Expr // those that are being followed
	steps int
}

func (s *search) origins(e ast.Expr, result int, frame *Frame) []Origin {
	e = ast.Unparen(e)
	if s.IsNil(e) || slices.Contains(s.open, e) {
		return nil
	}
	itself := []Origin{{Expr: e, Frame: frame}}
	if s.steps++; s.steps > maxSteps {
		return itself
	}
	s.open = append(s.open, e)
	defer func() { s.open = s.open[:len(s.open)-1] }()

	if v := s.Var(e); v != nil && v.Pkg() == s.Pkg {
		return s.ofVariable(e, v, frame)
	}
	call, ok := e.(*ast.CallExpr)
	if !ok {
		return itself
	}
	if s.TypesInfo.Types[call.Fun].IsType() {
		return s.origins(call.Args[0], 0, frame)
	}
	if targets := s.targets(call.Fun, frame); len(targets) == 1 && targets[0].Func != nil {
		return s.ofResult(call, result, s.enter(targets[0], call, frame))
	}
	return itself
}

func (s *search) ofVariable(e ast.Expr, v *types.Var, frame *Frame) (found []Origin) {
	unknown := Origin{Expr: e, Frame: frame}
	assigned := s.assigned[v]
	switch owner := s.owners[v]; {
	case owner != nil && frame.of(owner) != nil:
		var bound bool
		if found, bound = frame.of(owner).arguments[v]; !bound {
			found = []Origin{unknown}
		}
		found = slices.Clone(found)
	case owner != nil:
		found = s.fromCallers(unknown, v, owner)
	case len(assigned) == 0 || v.Exported() && s.Pkg.Name() != "main":
		found = []Origin{unknown}
	}
	if v.IsField() || v.Parent() == s.Pkg.Scope() {
		frame = nil
	}
	for _, a := range assigned {
		if a.Value == nil || a.Ranged {
			found = append(found, unknown)
		} else {
			found = append(found, s.origins(a.Value, a.Index, frame)...)
		}
	}
	if len(found) > 1 && (v.IsField() || len(assigned) > 1 || len(assigned) == 1 && s.owners[v] != nil) {
		return uncertain(found)
	}
	return found
}

// fromCallers returns what the package's calls of owner give for a parameter.
func (s *search) fromCallers(unknown Origin, param *types.Var, owner *Func) (found []Origin) {
	if owner.Object == nil || param == owner.Signature.Recv() {
		return []Origin{unknown}
	}
	open := owner.Object.Exported() || len(s.mentions[owner.Object]) == 0
	for _, id := range s.mentions[owner.Object] {
		if argument := Arguments(owner, s.callOf(id))[param]; argument != nil {
			found = append(found, s.origins(argument, 0, nil)...)
		} else {
			open = true
		}
	}
	for i := range found {
		found[i].HandedIn = true
	}
	if open {
		found = append(found, unknown)
	}
	uses := 0
	for _, id := range s.mentions[param] {
		if _, compared := s.Parent(id).(*ast.BinaryExpr); !compared {
			uses++
		}
	}
	if uses > 1 { // the function may choose among them, by something else that the caller gave
		return uncertain(found)
	}
	return found
}

// callOf returns the call whose function id names, or nil.
func (p *Package) callOf(id *ast.Ident) *ast.CallExpr {
	parent := p.Parent(p.Whole(id))
	switch parent.(type) {
	case *ast.IndexExpr, *ast.IndexListExpr:
		parent = p.Parent(parent)
	}
	if call, ok := parent.(*ast.CallExpr); ok && id.Pos() < call.Lparen {
		return call
	}
	return nil
}

func (s *search) ofResult(call *ast.CallExpr, result int, callee *Frame) (found []Origin) {
	for ret := range All[*ast.ReturnStmt](callee.Func.Body) {
		switch {
		case s.FuncAround(ret) != callee.Func:
		case len(ret.Results) == 0:
			found = append(found, Origin{Expr: call})
		case len(ret.Results) == 1:
			found = append(found, s.origins(ret.Results[0], result, callee)...)
		default:
			found = append(found, s.origins(ret.Results[result], 0, callee)...)
		}
	}
	if len(found) > 1 {
		return uncertain(found)
	}
	return found
}

func uncertain(origins []Origin) []Origin {
	for i := range origins {
		origins[i].Uncertain = true
	}
	return origins
}
