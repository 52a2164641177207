package executor

import (
	"errors"
	"fmt"
	"sync"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// ErrActorStopped is the reason for a message that a stopped actor refused, or could no longer run.
// If a panic or a bad argument stopped the actor, the error wraps that too.
var ErrActorStopped = errors.New("executor: actor is stopped")

// ActorConfig configures an [Actor]. The zero value is valid.
type ActorConfig struct {
	// MaxMailbox bounds the messages of Tell and Ask that wait to start. More are refused with [ErrQueueFull].
	// Zero is unbounded.
	MaxMailbox int

	// MaxRestarts is how many panics the actor survives. After each its timers are canceled, init makes fresh
	// state, and the queued messages go on. The panic after that stops it, so zero stops it at the first.
	// A panic in init counts too. A [runtime.Goexit] in init also fails the message that was waiting for the state.
	//
	// Once init has failed 8 times in a row, it is tried once a turn, so that the executor's other work goes on.
	// The actor's messages wait meanwhile, in order, and still count toward MaxMailbox and MaxPending. From then on,
	// a failure after Stop, or after the executor's shutdown has begun, stops the actor whatever restarts are left.
	MaxRestarts int
}

// An Actor is state that only its own messages touch, on one executor, for life.
//
// A message is a function that is given the state. Messages go straight into the executor's queue, so they are
// ordered as its tasks are, and an idle actor costs only its memory.
type Actor[S any] struct {
	// Fixed at construction.
	e          *Executor
	maxMailbox int

	mailbox mailbox
	slot    func(*S) // belongs to whoever has taken it in mailbox

	// The executor's own.
	init     func(self *Actor[S]) *S
	state    *S
	restarts int           // left
	held     *heldMessages // nil unless init is being tried once a turn
	ready    bool          // init has made state
	tries    uint8         // calls of init since one returned, counted no further than one past maxTriesInPlace
	inSlot   bool          // the message that is running came from the slot

	// Guarded by mu. These come first so that they share words with those above.
	ended   bool  // no message will run again
	posted  int32 // messages that no bound counts, and that have not finished
	mu      sync.Mutex
	refusal error // why sends are refused, once they are
	fault   error // what ended the actor, if not Stop
	timers  list.List[*scheduled.Timer]
	stopped *promise.Promise[struct{}] // made on first use
}

// NewActor returns an actor on the next executor of s. init runs there before any message, and makes the state.
//
// If an argument is invalid or s is closed, the actor is born stopped, and every send returns the cause.
func NewActor[S any](s Service, init func(self *Actor[S]) *S, cfg ActorConfig) *Actor[S] {
	a := &Actor[S]{init: init, maxMailbox: cfg.MaxMailbox, restarts: cfg.MaxRestarts}
	if s != nil {
		a.e = s.NextExecutor()
	}
	switch {
	case s == nil:
		a.end(errNilService)
	case init == nil:
		a.end(errors.New("executor: init is nil"))
	case cfg.MaxMailbox < 0:
		a.end(fmt.Errorf("executor: ActorConfig.MaxMailbox %d is negative", cfg.MaxMailbox))
	case cfg.MaxRestarts < 0:
		a.end(fmt.Errorf("executor: ActorConfig.MaxRestarts %d is negative", cfg.MaxRestarts))
	case a.e.State() >= Closed:
		a.end(ErrShutdown)
	default:
		a.Post(func(*S) {}) // any message runs init first
	}
	return a
}

// Executor returns the executor on which the actor lives.
func (a *Actor[S]) Executor() *Executor { return a.e }

// listeners returns where the actor's futures run their listeners.
func (a *Actor[S]) listeners() promise.Executor {
	if a.e == nil {
		return nil
	}
	return a.e
}

// Stop cancels the actor's timers and refuses further sends. The messages already queued still run, and then the
// state is let go. It returns [Actor.Stopped].
func (a *Actor[S]) Stop() *promise.Future[struct{}] {
	a.mu.Lock()
	first := a.refusal == nil
	if first {
		a.refuseLocked(ErrActorStopped)
		a.cancelTimersLocked() // in the same step: a message that finishes next ends the actor, and takes the state
	}
	a.mu.Unlock()
	if first {
		a.Post(func(*S) {}) // the last message to finish ends the actor
	}
	return a.Stopped()
}

// Stopped returns a future that succeeds when the actor has finished stopping after [Actor.Stop], and fails if
// a panic stopped it. It cannot be canceled. The shutdown of its executor does not by itself stop an actor.
func (a *Actor[S]) Stopped() *promise.Future[struct{}] {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopped == nil {
		a.stopped = promise.New[struct{}](a.listeners())
		a.stopped.SetUncancelable()
		if a.ended {
			a.stopped.Complete(struct{}{}, a.fault)
		}
	}
	return a.stopped.Future()
}

// end lets go of the state. The fault is nil after Stop.
func (a *Actor[S]) end(fault error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.endLocked(fault)
}

func (a *Actor[S]) endLocked(fault error) {
	a.state, a.init = nil, nil
	a.ended, a.fault = true, fault
	if fault != nil {
		a.refuseLocked(fmt.Errorf("%w: %w", ErrActorStopped, fault))
	}
	if a.stopped != nil {
		a.stopped.Complete(struct{}{}, fault)
	}
}

func (a *Actor[S]) refuseLocked(why error) {
	a.refusal = why
	a.mailbox.close()
}

// refused returns why sends are refused, or nil.
func (a *Actor[S]) refused() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refusal
}

// finished is called on the executor after each message. The last one after a Stop ends the actor.
func (a *Actor[S]) finished() {
	if !a.mailbox.drained() {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.posted == 0 && a.held == nil && !a.ended {
		a.endLocked(nil)
	}
}
