// Package waits follows what waits for what, to find the waits that can never end.
//
// Futures, routines, scopes and actors are the nodes of a graph. There is an edge from one to another only where the
// first is sure to wait for the second. A missing edge hides a deadlock, but a wrong one would fail a correct program.
package waits

// A Node is something that may wait. It must be comparable.
type Node interface {
	// WaitsFor returns the node that it is waiting for, or nil; for several, see [Search.Each]. Any goroutine may call
	// it, with no lock held. A node that may come to wait for another calls [Search.Enter] or [Search.MayChange].
	WaitsFor(s *Search) Node
}

// A Quitter is a node whose wait may end while the node that it waited for goes on to other work.
type Quitter interface {
	Node
	// StillWaitsFor reports whether next, which WaitsFor returned, is still what it waits for.
	StillWaitsFor(next Node) bool
}

// A Breaker is a node whose wait can be made to fail.
type Breaker interface {
	Node
	// Break makes its wait fail, if that is still for next. It returns false if it insists on that wait.
	Break(next Node) bool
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

// A Source is what a future's result has to come from. A future embeds one under a lower-case alias, which exports
// nothing, and guards it with its lock.
type Source struct{ node Node }

func (s *Source) source() *Node { return &s.node }

// SourceOf returns the place of a future's source. Outside package promise, use it only while the future is new.
func SourceOf(future interface{ source() *Node }) *Node { return future.source() }
