package source

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/cfg"

	"github.com/eddy/eddy/eddyvet/internal/api"
)

// Graph returns the control-flow graph of fn.
func (p *Package) Graph(fn *Func) *cfg.CFG {
	if _, begun := p.graphs[fn]; !begun {
		p.graphs[fn] = nil // for a recursive call, which mayReturn takes to return
		p.graphs[fn] = cfg.New(fn.Body, p.mayReturn)
	}
	return p.graphs[fn]
}

func (p *Package) mayReturn(call *ast.CallExpr) bool {
	callee := p.Callee(call)
	if fn, ok := callee.(*types.Func); ok && p.declared[fn] != nil {
		graph := p.Graph(p.declared[fn])
		return graph == nil || !graph.NoReturn()
	}
	return p.Builtin(call) != "panic" && !api.Exits.Has(callee)
}

// Successors returns the blocks that can follow b. Given a frame, it leaves out what the frame's constants rule out, and
// what runs only off the executor.
func (p *Package) Successors(b *cfg.Block, frame *Frame) []*cfg.Block {
	condition := p.Condition(b)
	if condition == nil || frame == nil {
		return b.Succs
	}
	switch value := p.constant(condition, frame); {
	case value == nil:
		return b.Succs
	case constant.BoolVal(value):
		return b.Succs[:1]
	default:
		return b.Succs[1:]
	}
}

// Condition returns what is true if b goes on to its first successor, and false if to its second. It may return nil.
func (p *Package) Condition(b *cfg.Block) ast.Expr {
	if len(b.Succs) != 2 || len(b.Nodes) == 0 {
		return nil
	}
	last, ok := b.Nodes[len(b.Nodes)-1].(ast.Expr)
	if !ok {
		return nil
	}
	switch parent := p.parents[last].(type) {
	case *ast.IfStmt, *ast.ForStmt:
		return last
	case *ast.CaseClause:
		if stmt, ok := p.parents[p.parents[parent]].(*ast.SwitchStmt); ok && stmt.Tag != nil {
			return &ast.BinaryExpr{X: stmt.Tag, Op: token.EQL, Y: last}
		}
		return last
	}
	return nil
}

// constant returns the value that e has on an executor, or nil if that is not known.
func (p *Package) constant(e ast.Expr, frame *Frame) constant.Value {
	if value := p.TypesInfo.Types[e].Value; value != nil {
		return value
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return p.constantVariable(p.Var(e), frame)
	case *ast.CallExpr:
		if api.InLoop.Has(p.Callee(e)) {
			return constant.MakeBool(true)
		}
	case *ast.UnaryExpr:
		if x := p.constant(e.X, frame); x != nil && e.Op == token.NOT {
			return constant.UnaryOp(token.NOT, x, 0)
		}
	case *ast.BinaryExpr:
		if p.IsNil(e.Y) && p.givenNil(p.Var(e.X), frame) {
			return constant.MakeBool(e.Op == token.EQL)
		}
		return combine(p.constant(e.X, frame), e.Op, p.constant(e.Y, frame))
	}
	return nil
}

func (p *Package) constantVariable(v *types.Var, frame *Frame) constant.Value {
	assigned := p.assigned[v]
	if own := frame.of(p.owners[v]); own != nil && len(assigned) == 0 {
		return own.constants[v]
	}
	if len(assigned) == 1 && api.InLoop.Has(p.Callee(assigned[0].Value)) && assigned[0].Target != nil && assigned[0].Target.Pos() == v.Pos() {
		return constant.MakeBool(true)
	}
	return nil
}

func (p *Package) givenNil(v *types.Var, frame *Frame) bool {
	own := frame.of(p.owners[v])
	if own == nil || len(p.assigned[v]) > 0 {
		return false
	}
	origins, bound := own.arguments[v]
	return bound && len(origins) == 0
}

// combine applies a logical operator or a comparison to values of which either may be unknown.
func combine(x constant.Value, op token.Token, y constant.Value) constant.Value {
	switch op {
	case token.LAND, token.LOR:
		for _, operand := range []constant.Value{x, y} {
			if operand != nil && constant.BoolVal(operand) == (op == token.LOR) {
				return operand
			}
		}
		if y != nil {
			return x
		}
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		if x != nil && y != nil && x.Kind() == y.Kind() {
			return constant.MakeBool(constant.Compare(x, op, y))
		}
	}
	return nil
}
