package cause

import "errors"

// A Retrier is the source of a future whose work goes on after a failure. The error of a cancellation keeps that failure.
type Retrier interface {
	// LastError returns the latest failure, or nil. It is called with the future locked.
	LastError() error
}

// Interrupted returns the error of work that was stopped for reason after it had failed with last, which may be nil. It
// matches both.
func Interrupted(reason, last error) error {
	if last == nil {
		return reason
	}
	return &interruption{reason, last}
}

// Restate returns reason, with the last error that the error of a cancellation has kept. The cancellation itself was only
// the means, and is left out: a timeout must not look like one.
func Restate(canceled, reason error) error {
	if i, ok := errors.AsType[*interruption](canceled); ok {
		return Interrupted(reason, i.last)
	}
	return reason
}

type interruption struct{ reason, last error }

func (i *interruption) Error() string   { return i.reason.Error() + "; last error: " + i.last.Error() }
func (i *interruption) Unwrap() []error { return []error{i.reason, i.last} }
