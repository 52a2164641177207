package goroutine

import (
	"bytes"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/thread"
)

// A Local is what code on an executor's goroutine can find out without knowing which executor that is. Only that
// goroutine uses it.
type Local struct {
	// Lent is the memory that the running callback may use only until it returns.
	Lent []byte

	// Routine is the one that is running, or nil in any other callback.
	Routine Routine
	// Executor is the *executor.Executor, or nil for the listeners that outlive one.
	Executor interface{ InLoop() bool }
	// Life is nil outside a simulation.
	Life Life
}

// A Life is a simulated host from its boot to its crash, as code on that host sees it.
type Life interface {
	// Crashed is closed when the host crashes.
	Crashed() <-chan struct{}
	// OnCrash has fn called then, unless stop is called first.
	OnCrash(fn func()) (stop func())
	// Choose returns a number below n, which goes on the tape.
	Choose(n int) int
}

// Caller returns [Mine], and the calling goroutine's Life. Either may be nil.
func Caller() (*Local, Life) {
	id := Current()
	entry, _ := callersOf(id).Load(id)
	if l, ok := entry.(*Local); ok {
		return l, l.Life
	}
	life, _ := entry.(Life)
	return nil, life
}

// A Stepper is a simulation, as a goroutine that it has started for blocking work sees it.
type Stepper interface {
	Life
	// Wait returns true in a step of its own once ready is true, which the simulation asks between its steps. It returns
	// false if the caller has to wait by itself.
	Wait(ready func() bool) bool

	// Woke follows each wait, whatever Wait has returned.
	Woke()

	// Proceed follows a wait that the simulation does not know of. It returns once the host is neither paused nor crashed.
	Proceed()
}

// callers says who is calling. It has the *Local of each goroutine that must not block and the Stepper of each that a
// simulation has started, by ID. It also has the *Local of each executor that has had routines, by its threadID.
//
// It is many maps, so that executors do not share a lock, which would also hide their races from the race detector.
var (
	callers     [256]sync.Map
	threadCount atomic.Int32
)

type threadID int

func callersOf[K ID | threadID](key K) *sync.Map {
	const spread = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio
	return &callers[uint64(key)*spread>>56]
}

func lookUp[V any, K ID | threadID](key K) V {
	entry, _ := callersOf(key).Load(key)
	v, _ := entry.(V)
	return v
}

// Enter marks the calling goroutine as an executor's until it calls [Leave].
func Enter(l *Local) { Adopt(Current(), l) }

// Leave undoes [Enter].
func Leave() { Forget(Current()) }

// Adopt is [Enter] on behalf of a coroutine.
func Adopt(id ID, l *Local) { callersOf(id).Store(id, l) }

// Forget undoes [Adopt]. It must come before the goroutine exits.
func Forget(id ID) { callersOf(id).Delete(id) }

// Mine returns the Local of the calling goroutine, or nil if that is no executor's.
func Mine() *Local { return lookUp[*Local](Current()) }

// EnterStepped gives the calling goroutine a Stepper until it calls [Leave].
func EnterStepped(s Stepper) { callersOf(Current()).Store(Current(), s) }

// Stepped returns the Stepper of the calling goroutine, or nil.
func Stepped() Stepper { return lookUp[Stepper](Current()) }

// OnExecutor reports whether the calling goroutine is any executor's.
func OnExecutor() bool { return Mine() != nil }

// EnterThread marks the calling goroutine's thread, to which it is locked, until leave is called.
func EnterThread(l *Local) (leave func()) {
	id, ok := thread.ID()
	if !ok {
		return func() {}
	}
	callersOf(threadID(id)).Store(threadID(id), l)
	threadCount.Add(1)
	return func() {
		callersOf(threadID(id)).Delete(threadID(id))
		threadCount.Add(-1)
	}
}

// Find is [Mine] for a caller that is about to block. It also knows the goroutine of an iter.Pull that was made on
// an executor, which runs on that executor's thread and would block it. That may cost a system call.
func Find() *Local {
	l := Mine()
	if l == nil && threadCount.Load() > 0 {
		id, _ := thread.ID()
		l = lookUp[*Local](threadID(id))
		if l != nil && !isLockedCoroutine() { // a callback has unlocked the thread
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
