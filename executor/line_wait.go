package executor

import (
	"context"
	"sync"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
)

// This file is a line in which routines and goroutines wait.

type (
	waitLine  = line[goroutine.Waker]
	waitPlace = place[goroutine.Waker]
)

func wakeNext(l *waitLine) {
	for p := l.next(); p != nil; p = l.next() {
		p.waiter.Wake()
	}
}

// refuse returns why a call under ctx must not begin, or nil.
func refuse(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	err := cause.Of(ctx)
	if err != nil {
		goroutine.NoteFailure()
	}
	return err
}

// onCrash has fn called if the caller's simulated host crashes, after which nothing of the caller's runs.
func onCrash(life goroutine.Life, fn func()) (stop func()) {
	if life == nil {
		return func() {}
	}
	return life.OnCrash(fn)
}

// awaitLocked waits in l, which mu guards, until it has the permits or failure returns an error. Otherwise it takes none.
func awaitLocked(ctx context.Context, mu *sync.Mutex, l *waitLine, p *waitPlace, failure func() error) error {
	parker, err := goroutine.Park(nil)
	if err != nil {
		return err
	}
	p.waiter = parker
	l.join(p)
	leave := func() {
		l.leave(p)
		wakeNext(l)
	}
	_, life := goroutine.Caller()
	defer onCrash(life, func() {
		mu.Lock()
		defer mu.Unlock()
		leave()
	})()
	kept := false
	defer func() { // even after a Goexit
		if !kept {
			leave()
		}
	}()
	for err == nil && !p.granted {
		if err = failure(); err == nil {
			err = suspendUnlocked(ctx, mu, parker)
		}
	}
	kept = p.granted
	if kept {
		return nil
	}
	return err
}

func suspendUnlocked(ctx context.Context, mu *sync.Mutex, p goroutine.Parker) error {
	mu.Unlock()
	defer mu.Lock()
	return p.Suspend(ctx)
}

func never() error { return nil }
