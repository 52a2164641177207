package loop

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/eddy/eddy/executor"
)

// This file is how a dial fails, with an error that tells of every address that it tried.

func (d *dial[C]) errorAt(to net.Addr, cause error) error {
	return &net.OpError{Op: "dial", Net: d.place.network, Addr: to, Err: cause}
}

// note records why a has failed, unless that is known.
func (d *dial[C]) note(a *attempt, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a.err == nil {
		a.err = err
	}
}

// fail ends the dial, and the attempts that are under way, for a cause that is none of theirs. Any goroutine may call it.
func (d *dial[C]) fail(cause error) {
	var errs []error
	told := false
	d.mu.Lock()
	for _, a := range d.attempts {
		err := a.err
		if err == nil {
			err, told = d.errorAt(a.to, cause), true
		}
		errs = append(errs, err)
	}
	d.mu.Unlock()
	if !told {
		errs = append(errs, d.place.opError("dial", cause))
	}
	d.promise.Reject(joinAttempts(errs))
}

// failWith ends the dial with the error of first, and then those of the other attempts. Only a shutdown ends it while
// any of them is under way.
func (d *dial[C]) failWith(first *attempt) {
	errs := []error{first.err}
	for _, a := range d.attempts {
		if a != first {
			errs = append(errs, cmp.Or(a.err, d.errorAt(a.to, executor.ErrShutdown)))
		}
	}
	d.promise.Reject(joinAttempts(errs))
}

// joinAttempts keeps the first error's [net.OpError] outermost, where package net has it.
func joinAttempts(errs []error) error {
	if len(errs) == 1 {
		return errs[0]
	}
	first, ok := errs[0].(*net.OpError) //nolint:errorlint // only the outermost can be rebuilt
	if !ok {
		return attemptErrors(errs)
	}
	joined := *first
	joined.Err = append(attemptErrors{first.Err}, errs[1:]...)
	return &joined
}

// asTimeout keeps a deadline that has a cause a timeout for [net.OpError], which does not unwrap its error to find out.
func asTimeout(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && !os.IsTimeout(err) {
		return deadlineError{err}
	}
	return err
}

type deadlineError struct{ error }

func (e deadlineError) Unwrap() error { return e.error }
func (deadlineError) Timeout() bool   { return true }
func (deadlineError) Temporary() bool { return true }

// attemptErrors matches each of its errors, and is a timeout if any is.
type attemptErrors []error

func (e attemptErrors) Error() string {
	texts := make([]string, len(e))
	for i, err := range e {
		texts[i] = err.Error()
	}
	return strings.Join(texts, "; ")
}

func (e attemptErrors) Unwrap() []error { return e }
func (e attemptErrors) Timeout() bool   { return slices.ContainsFunc(e, os.IsTimeout) }
func (e attemptErrors) Temporary() bool { return e.Timeout() }
