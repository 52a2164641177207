package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// WaitForRoom holds a producer back until a function would start at once. It fails if one would be skipped, as after an
// error; call Wait then. It waits as Wait does.
func (sc *Scope) WaitForRoom() error {
	for {
		sc.mu.Lock()
		full := !sc.stopped && sc.line.used >= sc.line.size
		if full && sc.room == nil {
			sc.room = promise.New[struct{}](nil)
		}
		room, err := sc.room, cmp.Or(cause.Of(sc.ctx), sc.invalidLocked())
		sc.mu.Unlock()
		if !full || err != nil {
			return err
		}
		if _, err := room.Future().Await(sc.ctx); err != nil {
			return err
		}
	}
}

func (sc *Scope) invalidLocked() error {
	if sc.stopped && len(sc.errs) > 0 {
		return sc.errs[0]
	}
	return nil
}

// Wait returns once every function has. Its result is the first error, joined with any later one that is more than an echo of
// the scope's own end, such as a failed rollback. A panic is such an error, and so is a refusal. If no function was added, it
// is the error of the context that the scope was given.
//
// Wait suspends a routine, which meanwhile holds a shutdown no longer than the functions do, and blocks a goroutine. In any
// other callback it returns [promise.ErrWouldBlock] unless all have returned.
func (sc *Scope) Wait() error {
	sc.mu.Lock()
	if sc.line.used > 0 && sc.done == nil {
		sc.done = promise.New[struct{}](nil)
		*waits.SourceOf(sc.done.Future()) = (*scopeWork)(sc)
	}
	done := sc.done
	sc.mu.Unlock()
	if done != nil {
		if err := sc.await(done.Future()); err != nil {
			return err
		}
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.ctx.Cancel(nil)
	switch {
	case len(sc.errs) == 1:
		return sc.errs[0]
	case len(sc.errs) > 1 && sc.joined == nil:
		sc.joined = errors.Join(sc.errs...)
	case !sc.used:
		return refuse(sc.parent)
	}
	return sc.joined
}

func (sc *Scope) await(done *promise.Future[struct{}]) error {
	if r, ok := goroutine.Mine().Running().(*routine); ok && stopsWith(sc.service, r.e) {
		r.restOn(sc)
		defer r.restOn(nil)
	}
	_, err := done.Await(context.Background())
	if errors.Is(err, promise.ErrDeadlock) {
		sc.mu.Lock()
		sc.noteLocked(err)
		sc.stopLocked(err) // which ends the wait that closes the circle
		sc.mu.Unlock()
		_, err = done.Await(context.Background())
	}
	return err
}

// rests reports whether the functions that are running are all routines that rest.
func (sc *Scope) rests(depth int) bool {
	sc.mu.Lock()
	routines, blocking := slices.Collect(sc.routines.All()), sc.blocking
	sc.mu.Unlock()
	return blocking == 0 && len(routines) > 0 && !slices.ContainsFunc(routines, func(r *routine) bool { return !r.rests(depth) })
}
