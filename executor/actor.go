package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// ErrActorStopped is the reason for a message that a stopped actor refused, or could no longer run.
// If a panic, a failed init or a bad argument stopped the actor, the error wraps that too.
var ErrActorStopped = errors.New("executor: actor is stopped")

// An Actor is state that only its own messages touch, on one executor, for life.
//
// A message is a function that is given the state. Messages go straight into the executor's queue, so they are
// ordered as its tasks are, and an idle actor costs only its memory.
type Actor[S any] struct {
	// Fixed at construction.
	e          *Executor
	maxMailbox int
	life       *life[S]  // nil for an actor that needs none
	entry      *entry[S] // nil unless it is in a directory

	mailbox mailbox
	slot    func(*S)                // belongs to whoever has taken it in mailbox
	holder  atomic.Pointer[routine] // that keeps the actor busy; written by the executor

	// The executor's own.
	init     func(self *Actor[S]) *S // nil if life has one that can wait
	state    *S
	restarts int   // left
	held     *held // nil unless messages are being set aside
	ready    bool  // init has made state
	tries    uint8 // calls of init since one succeeded, counted no further than one past maxTriesInPlace
	inSlot   bool  // the message that is running came from the slot

	// Guarded by mu. These come first so that they share words with those above.
	stage   actorStage // only the executor writes it, and so reads it with no lock
	posted  int32      // messages that no bound counts, and that have not finished
	mu      sync.Mutex
	refusal error // why sends are refused, once they are
	ties    *ties // made on first use
}

type actorStage uint8

const (
	actorAlive  actorStage = iota // it runs messages, even if it refuses new ones
	actorEnding                   // no message will run again, but those that it owns and its hook have yet to finish
	actorEnded
)

// life is what an actor needs to have a name, to be supervised over time, and to wait. Those of a directory share one.
type life[S any] struct {
	ActorConfig
	init   func(context.Context, *Actor[S]) (*S, error)
	onStop func(context.Context, *Actor[S], *S, error) error
}

// ties is what most actors do without.
type ties struct {
	timers   list.List[*scheduled.Timer]
	children list.List[relative]
	history  restartHistory
	fault    error                      // what ended the actor, if not Stop
	stopped  *promise.Promise[struct{}] // made on first use

	owner relative // or nil
	order uint64   // its turn in a shutdown, or its owner's; zero if neither has one

	stop, final *hook // or nil; stop is fixed at construction
}

func (a *Actor[S]) tiesLocked() *ties {
	if a.ties == nil {
		a.ties = new(ties)
	}
	return a.ties
}

var (
	errNilInit  = errors.New("executor: init is nil")
	errNilActor = errors.New("executor: the actor is nil")
)

// NewActor returns an actor on the next executor of s. init runs there before any message, and makes the state.
//
// If an argument is invalid or s is closed, the actor is born stopped, and every send returns the cause.
func NewActor[S any](s Service, init func(self *Actor[S]) *S, cfg ActorConfig) *Actor[S] {
	a, err := newActor[S](s, init == nil, cfg)
	if err != nil {
		a.end(err)
		return a
	}
	if a.init = init; cfg != (ActorConfig{MaxMailbox: cfg.MaxMailbox, MaxRestarts: cfg.MaxRestarts}) {
		a.life = &life[S]{ActorConfig: cfg}
	}
	a.Post(func(*S) {}) // any message runs init first
	return a
}

// NewActorAsync is [NewActor] for an actor that has to wait in order to start or to stop, as when it loads and saves
// its state. init and onStop are routines, and the actor's messages and timers wait for them.
//
// An error from init is logged, and counts as a panic does: the actor restarts or stops, as cfg says.
//
// onStop may be nil. It is called once for each state that init made: after the last message, with a nil cause, or
// after a panic, with that as the cause, even if a restart follows. The actors that this one owns have stopped by
// then. Its error is logged, and fails [Actor.Stopped] unless a restart follows.
//
// A shutdown stops an actor that has an onStop in its turn, as [Executor.OnStop] describes. Actors that were made one
// after another stop side by side. If onStop fails during a shutdown, so does [Executor.Terminated].
func NewActorAsync[S any](
	s Service,
	init func(ctx context.Context, self *Actor[S]) (*S, error),
	onStop func(ctx context.Context, state *S, cause error) error,
	cfg ActorConfig,
) *Actor[S] {
	a, err := newActor[S](s, init == nil, cfg)
	if err != nil {
		a.end(err)
		return a
	}
	a.life = &life[S]{ActorConfig: cfg, init: init}
	if onStop != nil {
		a.life.onStop = func(ctx context.Context, _ *Actor[S], state *S, cause error) error { return onStop(ctx, state, cause) }
		order := a.e.seams.Order.NextShared()
		a.ties = &ties{order: order, stop: &hook{stage: seam.Stopping, order: order, run: dispatched(a.windDown), name: a.hookName}}
	}
	a.posted++
	if onStop != nil && !a.e.addHook(a.ties.stop) {
		a.Stop()
	}
	a.e.Dispatch(func() {
		a.load()
		a.unpost()
	})
	return a
}

func newActor[S any](s Service, nilInit bool, cfg ActorConfig) (*Actor[S], error) {
	a := &Actor[S]{maxMailbox: cfg.MaxMailbox, restarts: cfg.MaxRestarts}
	if s == nil {
		return a, errNilService
	}
	switch a.e = s.NextExecutor(); {
	case nilInit:
		return a, errNilInit
	case a.e.State() >= Closed:
		return a, cmp.Or(cfg.check(), ErrShutdown)
	}
	return a, cfg.check()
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

// name returns what reports call the actor, which may be nothing.
func (a *Actor[S]) name() string {
	switch {
	case a.life == nil:
		return ""
	case a.entry == nil:
		return a.life.Name
	case a.life.Name == "":
		return a.entry.key
	}
	return a.life.Name + "/" + a.entry.key
}

func (a *Actor[S]) hookName() string { return fmt.Sprintf("the stop hook of actor %q", a.name()) }

func (a *Actor[S]) blame(fault *promise.PanicError) { fault.Actor = cmp.Or(fault.Actor, a.name()) }
