package waits

import (
	"sync"
	"sync/atomic"
)

// This file spares a search the nodes that an earlier one has been through, so that a line of n waits costs n, not n².

// A Mark says, while it holds, that no circle can be reached from its node. The node guards it with its lock, and clears
// it before it gains an edge, or has [Wait.MustFail] do so.
type Mark struct{ proof *proof }

// Clear voids m, and every mark that relies on it.
func (m *Mark) Clear() {
	if m.proof != nil {
		m.proof.join(&void)
		m.proof = nil
	}
}

func (m *Mark) holds() bool {
	return m.proof != nil && m.proof.complete.Load() && m.proof.root() != &void
}

// A proof is what the marks of one search share.
//
// It is incomplete until that search has been through all that they lead to, and has met no circle and no node that may
// change unnoticed. By then it has joined the proofs at whose marks the search stopped. Joined proofs form a tree, and
// are void together, for good, once their root is void. Any goroutine may void one, even an incomplete one.
//
// No circle hides behind a mark. Each wait clears its node's mark after it has added its edge and before it searches.
// So when the last wait of a circle has done so, a proof that missed one of the circle's edges is void, and one that saw
// them all cannot be completed.
type proof struct {
	parent   atomic.Pointer[proof] // nil in a root; afterwards it only moves towards the root
	complete atomic.Bool
}

var (
	void    proof      // is always a root
	joining sync.Mutex // keeps two roots from each becoming the other's parent
)

func (p *proof) root() *proof {
	for {
		parent := p.parent.Load()
		if parent == nil {
			return p
		}
		if above := parent.parent.Load(); above != nil {
			p.parent.CompareAndSwap(parent, above)
		}
		p = parent
	}
}

// join puts p in other's tree, unless p is void. The caller holds joining, unless other is void.
func (p *proof) join(other *proof) {
	for {
		from, to := p.root(), other.root()
		if from == to || from == &void || from.parent.CompareAndSwap(nil, to) {
			return
		}
	}
}

// A mode is what a search does at a node that has a Mark.
type mode uint8

const (
	ignoring mode = iota // goes on
	trusting             // stops if it holds, and otherwise sets it and goes on
	probing              // stops, as at a node that may change
)

// marking is a search's work on its proof.
type marking struct {
	mode    mode
	proof   *proof   // made on first use
	relies  []*proof // at whose marks it stopped
	spoiled bool     // the proof cannot be completed
}

// Enter reports whether the search needs the edges of the node that has m. The node is locked.
func (s *Search) Enter(m *Mark) bool {
	k := &s.marking
	switch {
	case k.mode == ignoring:
	case k.mode == probing:
		k.spoiled = true
		return false
	case m.holds():
		k.relies = append(k.relies, m.proof)
		return false
	case !k.spoiled:
		if k.proof == nil {
			k.proof = new(proof)
		}
		m.Clear()
		m.proof = k.proof
	}
	return true
}

// MayChange says that the node being visited may gain an edge without clearing a [Mark].
func (s *Search) MayChange() { s.marking.spoiled = true }

// finish ends a search that has been everywhere.
func (k *marking) finish() {
	if k.proof == nil || k.spoiled {
		return
	}
	for _, other := range k.relies {
		joining.Lock()
		k.proof.join(other)
		joining.Unlock()
	}
	k.proof.complete.Store(true)
}
