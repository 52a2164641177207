package source

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/api"
)

// A Root is a place in the text where a function is given to an executor.
type Root struct {
	Place   api.Place
	Given   ast.Expr
	Targets []Target // none if the function cannot be seen
}

// Roots returns the package's roots, in the order of the text.
func (p *Package) Roots() (roots []Root) {
	add := func(place api.Place, given ast.Expr) {
		if place.OnExecutor() && given != nil && !p.IsNil(given) {
			roots = append(roots, Root{place, given, p.Targets(given, nil)})
		}
	}
	for _, file := range p.Files {
		for call := range All[*ast.CallExpr](file) {
			for i, argument := range call.Args {
				if place, _ := p.PlaceOf(call, i); place != api.Listener || !p.mayLackExecutor(call, nil, maxChain) {
					add(place, argument)
				}
			}
		}
	}
	for v, assignments := range p.assigned {
		if place, ok := api.PlaceOfField(v); ok {
			for _, a := range assignments {
				add(place, a.Value)
			}
		}
	}
	slices.SortFunc(roots, func(a, b Root) int { return cmp.Compare(a.Given.Pos(), b.Given.Pos()) })
	return roots
}

// maxChain bounds how many derived futures are followed back. A loop can derive a future from itself.
const maxChain = 8

// mayLackExecutor reports whether the future that a call of eddy's makes, or listens to, may evidently have no executor.
func (p *Package) mayLackExecutor(call *ast.CallExpr, frame *Frame, limit int) bool {
	callee := p.Callee(call)
	if api.Terminations.Has(callee) {
		return true
	}
	if api.Eddy(callee) == "" || limit == 0 {
		return false
	}
	if sig, ok := callee.Type().(*types.Signature); ok && len(call.Args) > 0 && api.ListenerExecutor.Has(api.TypeName(sig.Params().At(0).Type())) {
		return len(p.Origins(call.Args[0], frame)) == 0
	}
	isFuture := func(e ast.Expr) bool { return e != nil && api.Futures.Has(api.TypeName(p.TypesInfo.TypeOf(e))) }
	inputs := append([]ast.Expr{Receiver(call)}, call.Args...)
	i := slices.IndexFunc(inputs, isFuture)
	return i >= 0 && slices.ContainsFunc(p.Origins(inputs[i], frame), func(o Origin) bool {
		made, ok := o.Expr.(*ast.CallExpr)
		return ok && p.mayLackExecutor(made, o.Frame, limit-1)
	})
}
