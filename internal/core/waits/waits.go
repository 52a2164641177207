// Package waits follows what waits for what, to find the waits that can never end.
//
// Futures, routines, scopes and actors are the nodes of a graph. There is an edge from one to another only where the
// first is sure to wait for the second. A missing edge hides a deadlock, but a wrong one would fail a correct program.
package waits

// A Node is something that may wait.
type Node interface {
	// WaitsFor visits the nodes that it is waiting for, with no lock held, and reports whether one of them led to the
	// target. Any goroutine may call it.
	WaitsFor(s *Search) bool
}

// A Watcher is a future's source that is told whether anything is waiting for the future.
type Watcher interface {
	Node
	// SetAwaited is called with the future locked, and with No once that is complete.
	SetAwaited(Awaited)
}

// Awaited says whether anything is waiting for a future.
type Awaited uint8

// The answers.
const (
	No      Awaited = iota
	Perhaps         // its Done channel has been asked for
	Yes
)

// maxVisits bounds a search, which may enter a cycle that another is about to break.
const maxVisits = 1 << 16

// A Search looks for a target among the nodes that one waits for, directly or not.
type Search struct {
	IsTarget func(Node) bool

	// Break is set by a node on the way to the target. It makes that node's wait fail.
	Break func()

	visits int
}

// Reaches reports whether from is a target, or waits for one.
func Reaches(from Node, isTarget func(Node) bool) bool {
	return (&Search{IsTarget: isTarget}).Visit(from)
}

// Visit is [Reaches] for a further node, which may be nil.
func (s *Search) Visit(n Node) bool {
	s.visits++
	return n != nil && s.visits <= maxVisits && (s.IsTarget(n) || n.WaitsFor(s))
}

// A Source is what a future's result has to come from. A future embeds one under a lower-case alias, which exports
// nothing, and guards it with its lock.
type Source struct{ node Node }

func (s *Source) source() *Node { return &s.node }

// SourceOf returns the place of a future's source. Outside package promise, use it only while the future is new.
func SourceOf(future interface{ source() *Node }) *Node { return future.source() }
