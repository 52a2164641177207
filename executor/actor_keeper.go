package executor

import (
	"context"

	"github.com/eddy/eddy/internal/core/waits"
)

// A keeper gives an actor its state and takes it back, and decides what follows a failure. The executor calls it, except as
// noted.
type keeper[S any] interface {
	// These are for any goroutine.
	name() string
	// ahead returns what has to end before the actor can start, or nil.
	ahead() waits.Node
	// turn returns the place among the stop hooks in which the keeper stops the actor, or zero.
	turn() uint64
	// admit counts a message of a rationed actor, or refuses it. dismiss undoes that.
	admit() error
	dismiss()
	// refused follows a message that was admitted and then taken back.
	refused()

	config() ActorConfig
	// mayLoad reports whether load may begin. If not, the keeper makes the actor busy, and has it load later.
	mayLoad() bool
	load(ctx context.Context, a *Actor[S]) (*S, error)
	// unloads reports whether unload has anything to do.
	unloads() bool
	unload(ctx context.Context, state *S, cause error) error
	// survives reports whether the actor goes on after a failure. failedInits counts those in a row. The actor is locked.
	survives(a *Actor[S], failedInits uint8) bool
	// restart follows a failure that it has survived, if no message is waiting.
	restart(a *Actor[S])
	// occupied says that the actor has become busy. For one that is watched, between says that nothing of its is running.
	occupied()
	between()
	ended()
}

// A solo keeps an actor that was made by itself. One that needs no more than its own fields has nil.
type solo[S any] struct {
	cfg    ActorConfig
	init   func(context.Context, *Actor[S]) (*S, error)
	onStop func(context.Context, *S, error) error
}

func (k *solo[S]) name() string    { return k.config().Name }
func (*solo[S]) ahead() waits.Node { return nil }
func (*solo[S]) turn() uint64      { return 0 }
func (*solo[S]) admit() error      { return nil }
func (*solo[S]) dismiss()          {}
func (*solo[S]) refused()          {}
func (*solo[S]) mayLoad() bool     { return true }
func (k *solo[S]) unloads() bool   { return k != nil && k.onStop != nil }
func (*solo[S]) occupied()         {}
func (*solo[S]) between()          {}

func (k *solo[S]) config() ActorConfig {
	if k == nil {
		return ActorConfig{}
	}
	return k.cfg
}

func (k *solo[S]) load(ctx context.Context, a *Actor[S]) (*S, error) { return k.init(ctx, a) }

func (k *solo[S]) unload(ctx context.Context, state *S, cause error) error {
	return k.onStop(ctx, state, cause)
}

func (k *solo[S]) survives(a *Actor[S], failedInits uint8) bool {
	cfg, patience := k.config(), uint8(maxTriesInPlace)
	if cfg.RestartDelay > 0 {
		patience = 0
	}
	switch {
	case failedInits > patience && a.stoppingLocked():
		return false
	case cfg.RestartWindow > 0:
		return a.tiesLocked().history.within(cfg.RestartWindow, a.core().now()) < cfg.MaxRestarts
	}
	return a.restarts > 0
}

func (*solo[S]) restart(a *Actor[S]) {
	if a.init != nil {
		a.post(nil)
	} else if !a.stopping() {
		a.load()
	}
}

func (k *solo[S]) ended() {
	if k != nil {
		k.init, k.onStop = nil, nil
	}
}
