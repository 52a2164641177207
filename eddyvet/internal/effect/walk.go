package effect

import (
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/eddy/eddy/eddyvet/internal/source"
)

// A walker sums up one frame.
type walker struct {
	*Finder
	frame *source.Frame // nil for a function of another package

	// recording is off until the state at the start of each block is known.
	recording bool
	returns   int
	summary   Summary
}

func (w *walker) walk() Summary {
	graph := w.Graph(w.frame.Func)
	states := map[*cfg.Block]state{graph.Blocks[0]: {}}
	for queue := graph.Blocks[:1:1]; len(queue) > 0; queue = queue[1:] {
		after := w.block(queue[0], states[queue[0]])
		for _, next := range w.Successors(queue[0], w.frame) {
			joined, changed := after, true
			if before, reached := states[next]; reached {
				joined, changed = before.join(after)
			}
			if changed {
				states[next] = joined
				queue = append(queue, next)
			}
		}
	}
	w.recording = true
	for _, b := range graph.Blocks {
		if s, reached := states[b]; reached {
			if s = w.block(b, s); b.Return() != nil {
				w.leave(s)
			} else if len(b.Succs) == 0 && b.Kind != cfg.KindSelectAfterCase {
				w.emptySelects() // the graph shows one only as a dead end
			}
		}
	}
	return w.summary
}

func (w *walker) block(b *cfg.Block, s state) state {
	for _, n := range b.Nodes {
		w.node(&s, n)
	}
	return s
}

// node goes through a statement or an expression in the order of evaluation.
func (w *walker) node(s *state, root ast.Node) {
	var open []ast.Node
	ast.Inspect(root, func(n ast.Node) bool {
		if _, isLiteral := n.(*ast.FuncLit); isLiteral {
			return false
		}
		if n != nil {
			open = append(open, n)
			return true
		}
		n, open = open[len(open)-1], open[:len(open)-1]
		if call, ok := n.(*ast.CallExpr); ok {
			switch w.Parent(call).(type) {
			case *ast.GoStmt:
			case *ast.DeferStmt:
				w.deferred(s, call)
			default:
				w.call(s, call)
			}
		}
		w.channel(n)
		return true
	})
}

func (w *walker) deferred(s *state, call *ast.CallExpr) {
	before := s.atEnd()
	after := before
	w.call(&after, call)
	s.deferredPins += after.pins.count - before.pins.count
	s.pins.unknown = after.pins.unknown || s.pins.count != 0 && w.mayUndo(call)
	if s.pins.path == nil {
		s.pins.path = after.pins.path
	}
	if name, ok := w.unlocked(call); ok {
		s.locks = slices.Clone(s.locks)
		for i := range s.locks {
			s.locks[i].toEnd = s.locks[i].toEnd || s.locks[i].Name == name
		}
	}
}

// leave notes the state at a return.
func (w *walker) leave(s state) {
	s.pins.count += s.deferredPins
	if s.pins.count != 0 && !s.pins.unknown && w.summary.Unbalanced == nil {
		w.summary.Unbalanced = s.pins.path
	}
	if w.returns++; w.returns == 1 {
		w.summary.pins = s.pins
	} else if s.pins.unknown || s.pins.count != w.summary.pins.count {
		w.summary.pins.unknown = true
	}
}

// record notes an effect whose path begins in this function, and what is locked if it is a wait.
func (w *walker) record(s state, e Effect) {
	if !w.recording || w.Ignored(e.Path[0].Pos) {
		return
	}
	w.summary.Effects = append(w.summary.Effects, e)
	if e.Kind != Awaits && e.Kind != Suspends {
		return
	}
	if len(s.locks) > 0 {
		w.summary.Effects = append(w.summary.Effects, Effect{Kind: WaitsLocked, Path: e.Path, Lock: s.locks[0].Step, Home: w.frame.Func})
	}
	if s.pins.count > 0 && !s.pins.unknown {
		w.summary.Effects = append(w.summary.Effects, Effect{Kind: WaitsPinned, Path: e.Path, Lock: s.pins.path.Last(), Home: w.frame.Func})
	}
}

func (w *walker) blocks(pos token.Pos, name, advice string) {
	w.record(state{}, Effect{Kind: Blocks, Path: source.Path{{Pos: pos, Name: name}}, Advice: advice})
}
