package goroutine

import (
	"context"
	"errors"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/waits"
)

// ErrWouldBlock is promise.ErrWouldBlock.
var ErrWouldBlock = errors.New("promise: this call would block an executor; use a listener or a routine")

// A Parker is a caller that can wait: a routine, or a goroutine that is no executor's. Every wait has this form:
//
//	p, err := Park(nil)
//	for err == nil && !ready() { // whatever makes it true calls p.Wake
//		err = p.Suspend(ctx)
//	}
type Parker interface {
	// Suspend returns when Wake is called or ctx ends, or for no reason. It fails at once if ctx has ended, or a
	// shutdown has given up on the routine. In the end it then calls runtime.Goexit.
	Suspend(ctx context.Context) error
	// Wake ends the current Suspend, or else the next. Any goroutine may call it, with locks held.
	Wake()
	// Node returns the caller as an entry for a list of those that wait. It must be taken out before the wait returns.
	Node() *list.Node[Waker]
	// BeginAwait says that the caller is about to wait for future until ctx ends. It returns false if future is waiting
	// for the caller. EndAwait follows in either case.
	BeginAwait(ctx context.Context, future waits.Node) bool
	EndAwait()
}

// A Routine is straight-line code that an executor suspends while it waits.
type Routine interface {
	Parker
	// Context returns the routine's own context, for a wait that is given none.
	Context() context.Context
	// NoteFailure counts a wait that failed with no need to suspend, as Suspend counts those that fail there.
	NoteFailure()
	// SetIdle says whether the routine is about to wait for something that a shutdown ends by itself. If so, it
	// does not hold the shutdown meanwhile.
	SetIdle(idle bool)
	// Rests reports whether it is in such a wait, as are all the routines that it waits for. Any goroutine may ask.
	Rests() bool
	// Pace comes before a call that may be ready every time. It gives way if the routine has had a turn's budget.
	Pace()
}

// A Waker is a Parker or a listener that is waiting for something.
type Waker interface{ Wake() }

// Park returns the caller as a Parker, or [ErrWouldBlock] in a callback that is no routine. A goroutine gets spare,
// which nobody else may be using, or a new Sleeper if that is nil.
func Park(spare *Sleeper) (Parker, error) {
	if l := Find(); l != nil {
		return l.Park()
	}
	if spare == nil {
		spare = &Sleeper{woken: make(chan struct{}, 1)}
		spare.node.Value = spare
	}
	return spare, nil
}

// Park is [Park] for a caller that knows its executor.
func (l *Local) Park() (Parker, error) {
	if l.Routine == nil {
		return nil, ErrWouldBlock
	}
	return l.Routine, nil
}

// NoteFailure is [Routine.NoteFailure] if the caller is a routine.
func NoteFailure() {
	if r := Mine().Running(); r != nil {
		r.NoteFailure()
	}
}

// Pace is [Routine.Pace] if the caller is a routine.
func Pace() {
	if r := Mine().Running(); r != nil {
		r.Pace()
	}
}

// A Waitable is a future, for a caller that waits for several things at once.
type Waitable interface {
	// AddWaiter has node woken when the future completes, unless it has. A quiet waiter holds no shutdown.
	AddWaiter(node *list.Node[Waker], quiet bool)
	RemoveWaiter(node *list.Node[Waker])
}

// WaitableOf is set by package promise, which exports no way to wait but Await.
var WaitableOf func(future interface{ IsDone() bool }) Waitable

// ErrQuiet is in the error of a wait that a shutdown has ended only because nothing more can come.
var ErrQuiet = errors.New("no more is going to come")

// A Sleeper is the Parker of a goroutine.
type Sleeper struct {
	node  list.Node[Waker]
	woken chan struct{}
}

// Suspend implements [Parker]. A goroutine of a simulation goes on in a step of its own.
func (s *Sleeper) Suspend(ctx context.Context) error {
	if err := cause.Of(ctx); err != nil {
		return err
	}
	if stepper := Stepped(); stepper != nil {
		stepper.Wait(func() bool { return len(s.woken) > 0 || ctx.Err() != nil })
		defer stepper.Woke()
	}
	select {
	case <-s.woken:
	case <-ctx.Done():
	}
	return nil
}

// Wake implements [Parker].
func (s *Sleeper) Wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// Woken stands in for Suspend in a select.
func (s *Sleeper) Woken() <-chan struct{} { return s.woken }

// Node implements [Parker].
func (s *Sleeper) Node() *list.Node[Waker] { return &s.node }

// BeginAwait implements [Parker]. Nothing is known to wait for a goroutine.
func (*Sleeper) BeginAwait(context.Context, waits.Node) bool { return true }

// EndAwait implements [Parker].
func (*Sleeper) EndAwait() {}
