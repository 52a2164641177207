package promise

import (
	"context"
	"errors"
	"fmt"

	"github.com/eddy/eddy/internal/core/goroutine"
)

var (
	// ErrCanceled is the result of a canceled future. It matches [context.Canceled].
	ErrCanceled = fmt.Errorf("promise: %w", context.Canceled)

	// ErrPending is what [Future.Result] returns until the future is complete.
	ErrPending = errors.New("promise: not complete yet")

	// ErrWouldBlock is returned by a call that would have blocked an executor's goroutine.
	ErrWouldBlock = goroutine.ErrWouldBlock

	// ErrDeadlock is returned by a wait for an actor that is itself waiting for the caller, as when an actor awaits
	// its own reply, or two actors await each other's, and by a routine that locks a Mutex twice. It matches [ErrWouldBlock].
	ErrDeadlock error = deadlockError{}

	errNilReason     = errors.New("promise: rejected with a nil error")
	errNilFn         = errors.New("promise: fn is nil")
	errNilFuture     = errors.New("promise: the future is nil")
	errNilResult     = errors.New("promise: fn returned a nil future")
	errNilContext    = errors.New("promise: ctx is nil")
	errNilStep       = errors.New("promise: step is nil")
	errNilStepResult = errors.New("promise: step returned a nil future")
	errNoFutures     = errors.New("promise: fs is empty, so none can be first")
	errCycle         = errors.New("promise: fn returned the future that waits for it")
)

type deadlockError struct{}

func (deadlockError) Unwrap() error { return ErrWouldBlock }
func (deadlockError) Error() string {
	return "promise: deadlock: what this call waits for is waiting for it to return"
}

// A PanicError reports a callback that panicked or called [runtime.Goexit].
type PanicError struct {
	// Value is what was passed to panic. It is nil for a Goexit.
	Value any

	// Stack is the callback's stack at that moment.
	Stack []byte

	// Actor is the name of the actor whose callback it was, if it has one.
	Actor string
}

// Error says what happened, without the stack.
func (e *PanicError) Error() string {
	who := "callback"
	if e.Actor != "" {
		who = fmt.Sprintf("actor %q", e.Actor)
	}
	if e.Value == nil {
		return who + " called runtime.Goexit"
	}
	return fmt.Sprintf("%s panicked: %v", who, e.Value)
}

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
