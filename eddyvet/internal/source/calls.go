package source

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"github.com/eddy/eddy/eddyvet/internal/api"
)

// A Target is a function that an expression stands for.
type Target struct {
	Origin
	Func     *Func        // nil if the package does not have its body
	Object   types.Object // nil for a literal
	Receiver ast.Expr     // of a method, in Origin.Frame
}

// Targets returns the functions that e certainly stands for. There are several only if callers hand them in.
func (p *Package) Targets(e ast.Expr, frame *Frame) []Target {
	return (&search{Package: p}).targets(e, frame)
}

func (s *search) targets(e ast.Expr, frame *Frame) (found []Target) {
	for _, origin := range s.origins(e, 0, frame) {
		if origin.Uncertain {
			continue
		}
		name := origin.Expr
		switch e := name.(type) {
		case *ast.FuncLit:
			found = append(found, Target{Origin: origin, Func: s.funcs[e]})
		case *ast.IndexExpr:
			name = e.X
		case *ast.IndexListExpr:
			name = e.X
		}
		if fn, ok := s.Object(name).(*types.Func); ok && fn.Pkg() != nil {
			target := Target{Origin: origin, Func: s.declared[fn], Object: fn}
			if selector, ok := name.(*ast.SelectorExpr); ok && fn.Signature().Recv() != nil {
				target.Receiver = selector.X
			}
			found = append(found, target)
		}
	}
	return found
}

// A Frame is a function together with what is known of its arguments. Frames that know the same are the same pointer.
type Frame struct {
	Func      *Func
	outer     *Frame // in which a literal was evaluated
	arguments map[*types.Var][]Origin
	constants map[*types.Var]constant.Value
}

// of returns the frame of fn, which is f or one that f's literal is inside, or nil.
func (f *Frame) of(fn *Func) *Frame {
	for f != nil && f.Func != fn {
		f = f.outer
	}
	return f
}

// Enter returns the frame of a target that has a body. If call is nil, nothing is known of the arguments.
func (p *Package) Enter(target Target, call *ast.CallExpr, caller *Frame) *Frame {
	return (&search{Package: p}).enter(target, call, caller)
}

func (s *search) enter(target Target, call *ast.CallExpr, caller *Frame) *Frame {
	frame := &Frame{Func: target.Func, arguments: map[*types.Var][]Origin{}, constants: map[*types.Var]constant.Value{}}
	if target.Object == nil {
		frame.outer = target.Frame
	}
	var key strings.Builder
	fmt.Fprintf(&key, "%p %p", frame.Func, frame.outer)
	arguments := Arguments(target.Func, call)
	for param := range target.Func.Signature.Params().Variables() {
		key.WriteByte(';')
		argument := arguments[param]
		if argument == nil {
			continue
		}
		if value := s.constant(argument, caller); value != nil {
			frame.constants[param] = value
			key.WriteString(value.ExactString())
		}
		if worthFollowing(param.Type()) {
			frame.arguments[param] = s.origins(argument, 0, caller)
			for _, o := range frame.arguments[param] {
				fmt.Fprintf(&key, "%p %p %t %t,", o.Expr, o.Frame, o.Uncertain, o.HandedIn)
			}
		}
	}
	if s.frames[key.String()] == nil {
		s.frames[key.String()] = frame
	}
	return s.frames[key.String()]
}

// worthFollowing reports whether a check may ask where a value of the type came from. Leaving out the rest keeps the
// frames few.
func worthFollowing(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Signature, *types.Chan:
		return true
	}
	for _, name := range []string{"Read", "ReadFrom", "Write", "Accept", "Scan", "Decode", "Encode"} {
		if method, _, _ := types.LookupFieldOrMethod(t, false, nil, name); method != nil {
			return true
		}
	}
	return api.Futures.Has(api.TypeName(t)) || api.ListenerExecutor.Has(api.TypeName(t))
}

// Arguments pairs the parameters of fn with the arguments of a call, which may be nil. It leaves out a variadic parameter.
func Arguments(fn *Func, call *ast.CallExpr) map[*types.Var]ast.Expr {
	params := fn.Signature.Params()
	fixed := params.Len()
	if fn.Signature.Variadic() {
		fixed--
	}
	if call == nil || len(call.Args) < fixed || len(call.Args) > fixed && !fn.Signature.Variadic() {
		return nil
	}
	pairs := map[*types.Var]ast.Expr{}
	for i := range fixed {
		pairs[params.At(i)] = call.Args[i]
	}
	return pairs
}

// PlaceOf returns where an argument of a call runs, if the callee is known to run it.
func (p *Package) PlaceOf(call *ast.CallExpr, argument int) (api.Place, bool) {
	if fn, ok := p.Callee(call).(*types.Func); ok {
		return api.PlaceOfArgument(fn, argument)
	}
	return api.Elsewhere, false
}
