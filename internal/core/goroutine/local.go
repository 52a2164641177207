package goroutine

import "sync"

// A Local is what code on an executor's goroutine can find out without knowing which executor that is. Only that
// goroutine uses it.
type Local struct {
	// Lent is the memory that the running callback may use only until it returns.
	Lent []byte
}

var executors sync.Map // from the ID of each goroutine that must not block to its *Local

// Enter marks the calling goroutine as an executor's until it calls [Leave].
func Enter(l *Local) { executors.Store(Current(), l) }

// Leave undoes [Enter].
func Leave() { executors.Delete(Current()) }

// Mine returns the Local of the calling goroutine, or nil if that is no executor's.
func Mine() *Local {
	entry, _ := executors.Load(Current())
	l, _ := entry.(*Local)
	return l
}

// OnExecutor reports whether the calling goroutine is any executor's.
func OnExecutor() bool { return Mine() != nil }
