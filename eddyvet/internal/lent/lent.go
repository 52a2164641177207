// Package lent finds where a callback keeps bytes that are valid only until it returns.
//
// It takes no notice of the order of statements. A variable holds lent bytes only if everything that is assigned to it
// does, so "in = bytes.Clone(in)" clears it for the whole function.
package lent

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// A Leak is a place where lent bytes are kept. The last step of its path says how: "stored in s.last".
type Leak struct {
	Param *types.Var
	Path  source.Path
}

// Leaks returns the leaks of a callback whose byte slices are lent.
func Leaks(p *source.Package, callback *source.Func) (leaks []Leak) {
	var reached *reach
	for param := range callback.Signature.Params().Variables() {
		if !isBytes(param.Type()) {
			continue
		}
		if reached == nil {
			reached = newReach(p, callback)
		}
		t := &tracker{Package: p, reach: reached, calls: map[string]*visit{}}
		v := &visit{tracker: t, fn: callback, lent: map[*types.Var]bool{param: true}, lasting: map[*types.Var]bool{}}
		if recv := callback.Signature.Recv(); recv != nil {
			v.lasting[recv] = true
		}
		v.run()
		for _, path := range v.leaks {
			leaks = append(leaks, Leak{param, path})
		}
	}
	return leaks
}

func isBytes(t types.Type) bool {
	slice, ok := t.Underlying().(*types.Slice)
	return ok && types.Identical(slice.Elem(), types.Typ[types.Byte])
}

// A tracker follows one parameter of one callback.
type tracker struct {
	*source.Package
	reach *reach
	calls map[string]*visit // by function and by what it was given
}

// A visit looks at one function that has been given lent bytes.
type visit struct {
	*tracker
	fn      *source.Func
	lent    map[*types.Var]bool // the parameters that hold lent bytes
	lasting map[*types.Var]bool // those that point to something that outlives the callback
	open    []*types.Var        // the variables whose assignments are being looked at

	leaks   []source.Path
	returns map[int]bool // the results that hold lent bytes
}

func (v *visit) run() {
	v.returns = map[int]bool{}
	ast.Inspect(v.fn.Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			return v.reach.funcs[v.FuncAround(n)] // one that runs later is a leak as a whole
		case *ast.AssignStmt:
			for _, a := range source.Assignments(n) {
				if v.assigns(a) && v.outlives(a.Target) && v.reach.keeps(a) {
					v.leak(a.Target.Pos(), "stored in "+types.ExprString(a.Target))
				}
			}
		case *ast.SendStmt:
			if v.holds(n.Value, 0) && !v.waitsAfter(n) {
				v.leak(n.Pos(), "sent on a channel")
			}
		case *ast.CallExpr:
			v.call(n)
		case *ast.ReturnStmt:
			v.noteResults(n)
		}
		return true
	})
}

func (v *visit) noteResults(ret *ast.ReturnStmt) {
	if v.FuncAround(ret) != v.fn {
		return
	}
	for i := range v.fn.Signature.Results().Len() {
		switch len(ret.Results) {
		case 0:
			v.returns[i] = v.returns[i] || v.variable(v.fn.Signature.Results().At(i))
		case 1:
			v.returns[i] = v.returns[i] || v.holds(ret.Results[0], i)
		default:
			v.returns[i] = v.returns[i] || v.holds(ret.Results[i], 0)
		}
	}
}

func (v *visit) leak(pos token.Pos, how string) {
	if !v.Ignored(pos) {
		v.leaks = append(v.leaks, source.Path{{Pos: pos, Name: how}})
	}
}

func (v *visit) call(call *ast.CallExpr) {
	if _, ok := v.Parent(call).(*ast.GoStmt); ok {
		if (v.holds(call.Fun, 0) || v.anyHolds(call.Args)) && !v.waitsAfter(call) {
			v.leak(call.Pos(), "used by a goroutine")
		}
		return
	}
	for i, argument := range call.Args {
		if (runsLater(v.Package, call, i) || api.Keepers.Has(v.Callee(call))) && v.holds(argument, 0) && !v.waitsAfter(call) {
			v.leak(argument.Pos(), "given to "+api.Short(v.Callee(call)))
		}
	}
	if callee := v.enter(call); callee != nil && !v.Ignored(call.Pos()) {
		for _, path := range callee.leaks {
			v.leaks = append(v.leaks, path.After(source.Step{Pos: call.Pos(), Name: callee.fn.Name}))
		}
	}
}

// runsLater reports whether an argument is a function that is known to run after the call has returned.
func runsLater(p *source.Package, call *ast.CallExpr, argument int) bool {
	place, known := p.PlaceOf(call, argument)
	return known && place != api.Inline && place != api.Either
}

// enter visits the package's function that a call gives lent bytes to. It returns nil if there is none.
func (v *visit) enter(call *ast.CallExpr) *visit {
	targets := v.Targets(call.Fun, nil)
	if len(targets) != 1 || targets[0].Func == nil || targets[0].HandedIn {
		return nil
	}
	target := targets[0]
	callee := &visit{tracker: v.tracker, fn: target.Func, lent: map[*types.Var]bool{}, lasting: map[*types.Var]bool{}}
	key := fmt.Sprintf("%p", target.Func)
	if target.Receiver != nil {
		callee.lasting[target.Func.Signature.Recv()] = v.lasts(target.Receiver)
		key += fmt.Sprint(v.lasts(target.Receiver))
	}
	arguments, given := source.Arguments(target.Func, call), false
	for param := range target.Func.Signature.Params().Variables() {
		if argument := arguments[param]; argument != nil {
			callee.lent[param], callee.lasting[param] = v.holds(argument, 0), v.lasts(argument)
			given = given || callee.lent[param]
			key += fmt.Sprint(callee.lent[param], callee.lasting[param])
		}
	}
	if !given {
		return nil
	}
	if v.calls[key] == nil {
		v.calls[key] = &visit{fn: target.Func} // what a recursive call finds
		callee.run()
		v.calls[key] = callee
	}
	return v.calls[key]
}

// waitsAfter reports whether the function goes on to block, as it would until another goroutine is done with the bytes.
func (v *visit) waitsAfter(handover ast.Node) bool {
	fn := v.FuncAround(handover)
	for n := range ast.Preorder(fn.Body) {
		receive, ok := n.(*ast.UnaryExpr)
		if (ok && receive.Op == token.ARROW || api.Joins.Has(v.Callee(n))) && n.End() > handover.End() && v.FuncAround(n) == fn {
			clause, inSelect := v.Parent(v.Parent(n)).(*ast.CommClause)
			if !inSelect || clause.Comm != v.Parent(n) || v.Parent(clause).Pos() > handover.Pos() { // not an alternative to it
				return true
			}
		}
	}
	return false
}
