package goroutine

import (
	"bytes"
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/thread"
	"github.com/eddy/eddy/internal/core/waits"
)

// A Local is what code on an executor's goroutine can find out without knowing which executor that is. Only that
// goroutine uses it.
type Local struct {
	// Lent is the memory that the running callback may use only until it returns.
	Lent []byte

	// Routine is the one that is running, or nil in any other callback.
	Routine Routine
}

// A Routine is straight-line code that an executor suspends while it waits. Every wait has this form:
//
//	for !ready() { // whatever makes it true calls Wake
//		if err := r.Suspend(ctx); err != nil {
//			return err
//		}
//	}
type Routine interface {
	// Suspend gives the executor to other work until Wake is called or ctx ends, or for no reason. It fails at once
	// if ctx has ended, or a shutdown has given up on the routine. In the end it then calls runtime.Goexit.
	Suspend(ctx context.Context) error
	// Context returns the routine's own context, for a wait that is given none.
	Context() context.Context
	// Wake ends the current Suspend, or else the next. Any goroutine may call it, with locks held.
	Wake()
	// Node returns the routine as an entry for a list of those that wait. It must be taken out before the wait returns.
	Node() *list.Node[Waker]
	// BeginAwait says that the routine is about to wait for future until ctx ends. It returns false if future is waiting
	// for the routine. EndAwait follows in either case.
	BeginAwait(ctx context.Context, future waits.Node) bool
	EndAwait()
	// NoteFailure counts a wait that failed with no need to suspend, as Suspend counts those that fail there.
	NoteFailure()
	// SetIdle says whether the routine is about to wait for something that a shutdown ends by itself. If so, it
	// does not hold the shutdown meanwhile.
	SetIdle(idle bool)
}

// A Waker is a routine or a listener that is waiting for something.
type Waker interface{ Wake() }

var executors sync.Map // from the ID of each goroutine that must not block to its *Local

// Enter marks the calling goroutine as an executor's until it calls [Leave].
func Enter(l *Local) { Adopt(Current(), l) }

// Leave undoes [Enter].
func Leave() { Forget(Current()) }

// Adopt is [Enter] on behalf of a coroutine.
func Adopt(id ID, l *Local) { executors.Store(id, l) }

// Forget undoes [Adopt]. It must come before the goroutine exits.
func Forget(id ID) { executors.Delete(id) }

// Mine returns the Local of the calling goroutine, or nil if that is no executor's.
func Mine() *Local {
	entry, _ := executors.Load(Current())
	l, _ := entry.(*Local)
	return l
}

// OnExecutor reports whether the calling goroutine is any executor's.
func OnExecutor() bool { return Mine() != nil }

// The threads of the executors that have had routines, where the system tells threads apart.
var (
	threads     sync.Map // from a thread's ID to its executor's *Local
	threadCount atomic.Int32
)

// EnterThread marks the calling goroutine's thread, to which it is locked, until leave is called.
func EnterThread(l *Local) (leave func()) {
	id, ok := thread.ID()
	if !ok {
		return func() {}
	}
	threads.Store(id, l)
	threadCount.Add(1)
	return func() {
		threads.Delete(id)
		threadCount.Add(-1)
	}
}

// Find is [Mine] for a caller that is about to block. It also knows the goroutine of an iter.Pull that was made on
// an executor, which runs on that executor's thread and would block it. That may cost a system call.
func Find() *Local {
	l := Mine()
	if l == nil && threadCount.Load() > 0 {
		id, _ := thread.ID()
		entry, _ := threads.Load(id)
		if l, _ = entry.(*Local); l != nil && !isLockedCoroutine() { // a callback has unlocked the thread
			return nil
		}
	}
	return l
}

func isLockedCoroutine() bool {
	header, rest, _ := bytes.Cut(debug.Stack(), []byte("\n"))
	return bytes.Contains(header, []byte("locked to thread")) && bytes.Contains(rest, []byte("\ncreated by iter.Pull"))
}

// Running returns the routine that l's executor is running, or nil. l may be nil.
func (l *Local) Running() Routine {
	if l == nil {
		return nil
	}
	return l.Routine
}
