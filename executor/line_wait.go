package executor

import (
	"context"
	"sync"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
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

// A claimant is a wait for permits.
type claimant struct {
	mu          *sync.Mutex
	line        *waitLine
	n, priority int
	idle        bool // it holds no shutdown
}

// awaitLocked returns nil once the caller has the permits, or an error when it has none and has left the line. failure is
// asked before each wait. local and life are the caller's.
func (c claimant) awaitLocked(ctx context.Context, local *goroutine.Local, life goroutine.Life, failure func() error) (err error) {
	var parker goroutine.Parker
	var p *waitPlace
	if r, ok := local.Running().(*routine); ok {
		parker, p = r, &r.stack.place
		if c.idle {
			r.SetIdle(true)
			defer r.SetIdle(false)
		}
	} else if parker, err = goroutine.Park(nil); err != nil {
		return err
	} else {
		p = new(waitPlace)
		if c.idle {
			defer seam.ExpectEnd(ctx)()
		}
	}
	*p = waitPlace{waiter: parker, n: c.n, priority: c.priority}
	c.line.join(p)
	if life != nil {
		defer c.leaveOnCrash(life, p)()
	}
	locked, kept := true, false
	defer func() { // even after a Goexit
		if !locked {
			c.mu.Lock()
		}
		if !kept {
			c.leave(p)
		}
		p.waiter = nil
	}()
	for err == nil && !p.granted {
		if err = failure(); err == nil {
			locked = false
			c.mu.Unlock()
			err = parker.Suspend(ctx)
			c.mu.Lock()
			locked = true
		}
	}
	kept = p.granted
	if kept {
		return nil
	}
	return err
}

func (c claimant) leave(p *waitPlace) {
	c.line.leave(p)
	wakeNext(c.line)
}

func (c claimant) leaveOnCrash(life goroutine.Life, p *waitPlace) (stop func()) {
	return life.OnCrash(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.leave(p)
	})
}

// caller is [goroutine.Caller], and quicker on e.
func (e *Executor) caller() (*goroutine.Local, goroutine.Life) {
	if goroutine.Cheap && e.InLoop() {
		return &e.local, e.local.Life
	}
	return goroutine.Caller()
}

func never() error { return nil }
