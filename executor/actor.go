package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/timers"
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
	keeper     keeper[S]
	maxMailbox int32
	watched    bool // its keeper wants to hear of each message
	guarded    bool // it has a stop hook
	rationed   bool // its messages count toward a bound of its keeper's

	mailbox mailbox
	slot    func(*S)               // belongs to whoever has taken it in mailbox
	holder  atomic.Pointer[errand] // that keeps the actor busy; written by the executor

	// The executor's own.
	init     func(self *Actor[S]) *S // nil if its keeper has one that can wait
	state    *S
	held     *held // nil unless messages are being set aside
	restarts int32 // left
	used     bool  // a message has run, since its keeper last cleared this
	touched  bool  // a message or a timer has, likewise
	why      StopReason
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

func (a *Actor[S]) core() actorSeam { return actorSeam{a.e} }

type actorStage uint8

const (
	actorAlive  actorStage = iota // it runs messages, even if it refuses new ones
	actorEnding                   // no message will run again, but those that it owns and its hook have yet to finish
	actorEnded
)

// ties is what most actors do without.
type ties struct {
	timers   list.List[*scheduled.Timer]
	children list.List[relative]
	history  restartHistory
	fault    error                      // what ended the actor, if not Stop
	stopped  *promise.Promise[struct{}] // made on first use

	forgetStopped func() // undoes what fails that when the executor terminates; or nil

	owner relative  // or nil
	order uint64    // its turn in a shutdown, or its owner's; zero if neither has one
	turn  *stopTurn // fixed at construction; or nil

	cutAt     time.Duration // when a shutdown gives up on the present backlog; or zero
	hurry     *timers.Timer // for that; or nil
	woundDown bool          // it is a shutdown that has stopped it
	dropped   int           // messages that the log has yet to hear of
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
	var k *solo[S]
	if cfg != (ActorConfig{MaxMailbox: cfg.MaxMailbox, MaxRestarts: cfg.MaxRestarts}) {
		k = &solo[S]{cfg: cfg}
	}
	a := &Actor[S]{keeper: k, init: init}
	a.start(s, init == nil, cfg)
	return a
}

// NewActorAsync is [NewActor] for an actor that has to wait in order to start or to stop, as when it loads and saves
// its state. init and onStop are routines, and the actor's messages and timers wait for them.
//
// An error from init is logged, and counts as a panic does: the actor restarts or stops, as cfg says.
//
// onStop may be nil. It is called once for each state that init made: after the last message, with a nil cause, or
// after a panic, with that as the cause, even if a restart follows. The actors that this one owns have stopped by
// then. Its error is logged, and fails [Actor.Stopped] unless a restart follows. [WhyStopping] tells it more.
//
// A shutdown stops an actor that has an onStop in its turn, as [Executor.OnStop] describes. Actors that were made one
// after another stop side by side. If onStop fails during a shutdown, so does [Executor.Terminated]. So that onStop has time,
// the messages that are left three quarters of the way to the timeout fail, and with them the shutdown.
func NewActorAsync[S any](
	s Service,
	init func(ctx context.Context, self *Actor[S]) (*S, error),
	onStop func(ctx context.Context, state *S, cause error) error,
	cfg ActorConfig,
) *Actor[S] {
	a := &Actor[S]{keeper: &solo[S]{cfg, init, onStop}, guarded: onStop != nil}
	a.start(s, init == nil, cfg)
	return a
}

// start has the actor make its state, or ends it if it cannot live.
func (a *Actor[S]) start(s Service, nilInit bool, cfg ActorConfig) {
	a.maxMailbox, a.restarts = clamp(cfg.MaxMailbox), clamp(cfg.MaxRestarts)
	err := errors.New("executor: the service is nil")
	if s != nil {
		a.e, err = s.NextExecutor(), cfg.check()
	}
	switch {
	case s != nil && nilInit:
		err = errNilInit
	case err == nil && a.e.State() >= Closed:
		err = ErrShutdown
	}
	if err != nil {
		a.end(err)
		return
	}
	if a.guarded {
		order := a.core().nextOrder(true)
		a.ties = &ties{order: order, turn: newStopTurn(order, a.hookName, a.windDown)}
	}
	a.post(nil)
	if a.guarded && !a.core().addTurn(a.ties.turn) {
		a.Stop()
	}
}

// clamp is for a bound that no actor could reach.
func clamp(n int) int32 { return int32(min(n, math.MaxInt32)) } //nolint:gosec // it is in range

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
func (a *Actor[S]) name() string { return a.keeper.name() }

func (a *Actor[S]) hookName() string { return fmt.Sprintf("the stop hook of actor %q", a.name()) }

func (a *Actor[S]) blame(fault *promise.PanicError) { fault.Actor = cmp.Or(fault.Actor, a.name()) }
