package executor

import (
	"context"
	"strconv"
)

// A StopReason says why an actor is letting go of its state.
type StopReason uint8

// The reasons.
const (
	// NotStopping is for the Save that comes from time to time, and for a context that is no hook's.
	NotStopping StopReason = iota
	// StoppedByCall follows [Actor.Stop], which an owner calls too.
	StoppedByCall
	// StoppedByFailure follows a panic, which may have left the state half changed.
	StoppedByFailure
	// StoppedByShutdown is for the actor's turn in a shutdown.
	StoppedByShutdown
	// StoppedWhenIdle follows a directory's IdleTimeout.
	StoppedWhenIdle
	// StoppedForRoom is for a directory's MaxLive.
	StoppedForRoom
	stopReasons
)

// String returns the reason in a word or two.
func (r StopReason) String() string {
	if r >= stopReasons {
		return "StopReason(" + strconv.Itoa(int(r)) + ")"
	}
	return [...]string{"not stopping", "stopped", "failed", "shut down", "idle", "making room"}[r]
}

type reasonKey struct{}

// WhyStopping tells a stop hook of an actor, or a directory's Save, why it was called. ctx is the hook's.
func WhyStopping(ctx context.Context) StopReason {
	reason, _ := ctx.Value(reasonKey{}).(StopReason)
	return reason
}

var reasonContexts = func() (contexts [stopReasons]context.Context) {
	contexts[NotStopping] = context.Background()
	for r := StoppedByCall; r < stopReasons; r++ {
		contexts[r] = context.WithValue(context.Background(), reasonKey{}, r)
	}
	return contexts
}()
