// Package source answers questions about one package's syntax: what a call calls, where a value comes from, and which
// branches can be taken.
package source

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/cfg"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/eddy/eddy/eddyvet/internal/api"
)

// A Package is an index of the package under analysis.
type Package struct {
	*analysis.Pass

	// These are fixed by New.
	parents  map[ast.Node]ast.Node
	funcs    map[ast.Node]*Func
	declared map[*types.Func]*Func
	owners   map[*types.Var]*Func // of parameters and receivers
	assigned map[*types.Var][]Assignment
	mentions map[types.Object][]*ast.Ident
	ignored  map[line]bool

	// These are filled on demand.
	frames map[string]*Frame
	graphs map[*Func]*cfg.CFG
}

// A Func is a declared function or a literal, with a body.
type Func struct {
	Name      string
	Node      ast.Node
	Body      *ast.BlockStmt
	Signature *types.Signature
	Object    *types.Func // nil for a literal
}

// Contains reports whether pos is in the function's text.
func (f *Func) Contains(pos token.Pos) bool { return f.Node.Pos() <= pos && pos < f.Node.End() }

// New indexes a package.
func New(pass *analysis.Pass) *Package {
	p := &Package{
		Pass:     pass,
		parents:  map[ast.Node]ast.Node{},
		funcs:    map[ast.Node]*Func{},
		declared: map[*types.Func]*Func{},
		owners:   map[*types.Var]*Func{},
		assigned: map[*types.Var][]Assignment{},
		mentions: map[types.Object][]*ast.Ident{},
		ignored:  map[line]bool{},
		frames:   map[string]*Frame{},
		graphs:   map[*Func]*cfg.CFG{},
	}
	for _, file := range pass.Files {
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			if len(stack) > 0 {
				p.parents[n] = stack[len(stack)-1]
			}
			p.index(n)
			p.indexAssignments(n)
			return true
		})
		p.indexDirectives(file)
	}
	return p
}

func (p *Package) index(n ast.Node) {
	switch n := n.(type) {
	case *ast.Ident:
		if p.TypesInfo.Uses[n] != nil {
			obj := p.Object(n)
			p.mentions[obj] = append(p.mentions[obj], n)
		}
	case *ast.FuncDecl:
		if obj, ok := p.TypesInfo.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			p.declared[obj] = p.add(&Func{api.Member(obj), n, n.Body, obj.Signature(), obj})
		}
	case *ast.FuncLit:
		if sig, ok := p.TypesInfo.TypeOf(n).(*types.Signature); ok {
			p.add(&Func{"a function literal", n, n.Body, sig, nil})
		}
	}
}

func (p *Package) add(f *Func) *Func {
	p.funcs[f.Node] = f
	for param := range f.Signature.Params().Variables() {
		p.owners[param] = f
	}
	if recv := f.Signature.Recv(); recv != nil {
		p.owners[recv] = f
	}
	return f
}

// Parent returns the node around n, passing over parentheses.
func (p *Package) Parent(n ast.Node) ast.Node {
	parent := p.parents[n]
	if _, ok := parent.(*ast.ParenExpr); ok {
		return p.Parent(parent)
	}
	return parent
}

// FuncAround returns the innermost function that is or contains n, or nil.
func (p *Package) FuncAround(n ast.Node) *Func {
	for n != nil && p.funcs[n] == nil {
		n = p.parents[n]
	}
	return p.funcs[n]
}

// Owner returns the function of which v is a parameter or the receiver, or nil.
func (p *Package) Owner(v *types.Var) *Func { return p.owners[v] }

// Mentions returns the identifiers that refer to obj, apart from its declaration.
func (p *Package) Mentions(obj types.Object) []*ast.Ident { return p.mentions[obj] }

// Object returns what a name or a selector refers to, as it was declared, or nil.
func (p *Package) Object(e ast.Expr) types.Object {
	var obj types.Object
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if obj = p.TypesInfo.Uses[e]; obj == nil {
			obj = p.TypesInfo.Defs[e]
		}
	case *ast.SelectorExpr:
		obj = p.TypesInfo.Uses[e.Sel]
	}
	switch obj := obj.(type) {
	case *types.Var:
		return obj.Origin()
	case *types.Func:
		return obj.Origin()
	}
	return obj
}

// Var returns the variable or field that e names, or nil.
func (p *Package) Var(e ast.Expr) *types.Var {
	v, _ := p.Object(e).(*types.Var)
	return v
}

// Callee returns the function, method, variable or builtin that n names, if n is a call. Otherwise it returns nil.
func (p *Package) Callee(n ast.Node) types.Object {
	if call, ok := n.(*ast.CallExpr); ok {
		return typeutil.Callee(p.TypesInfo, call)
	}
	return nil
}

// Builtin returns the name of the builtin that n calls, or "".
func (p *Package) Builtin(n ast.Node) string {
	if builtin, ok := p.Callee(n).(*types.Builtin); ok {
		return builtin.Name()
	}
	return ""
}

// Underlying returns the underlying type of e, which is invalid if e has none.
func (p *Package) Underlying(e ast.Expr) types.Type {
	if t := p.TypesInfo.TypeOf(e); t != nil {
		return t.Underlying()
	}
	return types.Typ[types.Invalid]
}

// Where returns a position as a message shows it.
func (p *Package) Where(pos token.Pos) string {
	at := p.Fset.Position(pos)
	return fmt.Sprintf("%s:%d", filepath.Base(at.Filename), at.Line)
}

// InTest reports whether pos is in a test file.
func (p *Package) InTest(pos token.Pos) bool {
	return strings.HasSuffix(p.Fset.File(pos).Name(), "_test.go")
}

// All yields the nodes of one type in root, in the order of the text.
func All[N ast.Node](root ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for n := range ast.Preorder(root) {
			if n, ok := n.(N); ok && !yield(n) {
				return
			}
		}
	}
}
