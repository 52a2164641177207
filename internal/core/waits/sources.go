package waits

// This file has the sources that change how a future is canceled.

// A Wrapper is the source of a future that has no work of its own, and only passes on the result of the one from which
// it was derived. A cancellation that is too late for that one is too late for it.
type Wrapper interface {
	Node
	// Wraps only marks the type.
	Wraps()
}

// Limit is the Wrapper of a future that may end sooner than its input, and so is not sure to wait for it.
type Limit struct{}

// WaitsFor implements [Node].
func (Limit) WaitsFor(*Search) Node { return nil }

// Wraps implements [Wrapper].
func (Limit) Wraps() {}

// An Opener is the source of a future whose value has to be closed, as a dial's has. If a stage that waits for that
// future is canceled, it fails even while it is uncancelable.
type Opener interface {
	Node
	// Settle fails the future if the work's own context has ended. An Await that is giving up calls it.
	Settle()
	// Closer is called with the future locked, as it succeeds. It may return nil.
	Closer() Closer
}

// A Closer closes a value that a cancellation has kept from the stage that was waiting for it. It is the source of a
// future that has succeeded with such a value. Any goroutine may call it, and more than once.
type Closer func()

// WaitsFor implements [Node].
func (Closer) WaitsFor(*Search) Node { return nil }

// CloserOf returns the Closer of a future that is complete, or nil.
func CloserOf(future interface{ source() *Node }) Closer {
	closer, _ := (*future.source()).(Closer)
	return closer
}

// A Withdrawer is the source of a future whose work has a place in a bounded queue. It spares that the allocations of OnCancel.
type Withdrawer interface {
	Node
	// Withdraw is called with the future locked, as that is canceled.
	Withdraw()
}

// An Interrupter is the source of a future whose work can be asked to stop once it has begun. It spares that the allocations of
// OnInterrupt.
type Interrupter interface {
	Node
	// Interruption is called with the future locked, when a Cancel comes too late. It returns what to do then, or nil.
	Interruption() func()
}
