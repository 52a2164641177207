package executor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/internal/core/unseen"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// An actorSeam is all that actors and directories may use of an executor beyond its exported API, along with the types in
// this file. A test holds them to that.
//
// They need it for three things. A message is a task of its own kind, so that a Tell costs no allocation and keeps its place
// in the queue. Their routines are known to the search for deadlocks. And a million of them share one place among the stop
// hooks.
type actorSeam struct{ e *Executor }

// A letter is a task that an actor makes.
type letter = task

// Letters.

func (s actorSeam) submit(l letter, refused func()) error { return s.e.submit(l, refused) }
func (s actorSeam) post(l letter)                         { s.e.dispatchListener(l) }
func (s actorSeam) dispatch(l letter)                     { s.e.dispatch(l) }
func (s actorSeam) runNext(l letter)                      { s.e.runNext(l) }
func (s actorSeam) uncount()                              { s.e.uncount() }
func (s actorSeam) bounded() bool                         { return s.e.cfg.MaxPending > 0 }

// A tray holds letters that have been set aside.
type tray struct{ q fifo }

func (t *tray) len() int           { return t.q.len }
func (t *tray) push(l letter)      { t.q.push(l) }
func (t *tray) pushFront(l letter) { t.q.pushFront(l) }
func (t *tray) pop() letter        { return t.q.pop() }

// A stamp says whether a letter has been taken to be run, or withdrawn.
type stamp struct{ c claim }

func (s *stamp) toRun() bool      { return s.c.toRun() }
func (s *stamp) toWithdraw() bool { return s.c.toWithdraw() }
func (s *stamp) withdrawn() bool  { return s.c.withdrawn() }

// Routines.

// An errand is a routine that has an actor to itself.
type errand routine

// An errandBody is the body of an errand that is part of a larger allocation.
type errandBody = body

func (w *errand) prepare(ctx context.Context, e *Executor, b errandBody) {
	(*routine)(w).init(e, ctx, b)
	(*routine)(w).markAwaited()
}

// newErrand returns one that no bound refuses, which runs fn and then done.
func (s actorSeam) newErrand(ctx context.Context, name func() string, fn func(context.Context) error, done func(error)) (w *errand, queue func()) {
	c := s.e.newChore(ctx, name, fn, done)
	c.markAwaited()
	return (*errand)(&c.routine), c.queue
}

func (w *errand) serve(a backlogged)       { w.serves = a }
func (w *errand) start()                   { (*routine)(w).start() }
func (w *errand) context() context.Context { return w.ctx }
func (w *errand) panicked() bool           { return w.fault != nil }
func (w *errand) node() waits.Node         { return (*routine)(w) }
func (w *errand) insist(on bool)           { (*routine)(w).insist(on) }

// interrupt ends its context. Only its executor may call it.
func (w *errand) interrupt(why error) {
	if w.own == nil { // it has yet to start
		ctx, cancel := context.WithCancelCause(w.ctx)
		w.ctx = ctx
		cancel(why)
		return
	}
	w.own.Cancel(why)
	(*routine)(w).Wake()
}

// beginErrand reports whether result is still wanted. From now on, to cancel it interrupts w.
func beginErrand[T any](w *errand, result *promise.Promise[T]) bool {
	result.OnInterrupt((*routine)(w).interrupter())
	return result.SetUncancelable()
}

// errandError returns what a result fails with if w's function has returned err.
func errandError(w *errand, err error) error { return explainCancel(w.ctx, err) }

func functionName[F any](fn F) string { return nameOf(fn) }

// Faults.

func (s actorSeam) report(fault *promise.PanicError) { s.e.report(fault) }
func (s actorSeam) noteExit(actor string)            { s.e.exiting = actor }
func (s actorSeam) noteLoss(err error)               { s.e.noteLoss(err) }

func (s actorSeam) logFailure(message string, err error, args ...any) {
	s.e.logFailure(message, false, err, args...)
}

func (s actorSeam) logLoss(message string, err error, args ...any) {
	s.e.logFailure(message, true, err, args...)
}

func (s actorSeam) logDropped(actor string, count int, why error) {
	const message = "eddy: an actor has dropped messages"
	s.e.logLimited(slog.LevelError, message, message, "actor", actor, "count", count, "error", why)
}

// logMessageFailure is for one that a peer can cause again and again.
func (s actorSeam) logMessageFailure(actor string, err error) {
	const message = "eddy: an actor's message failed"
	s.e.logLimited(slog.LevelError, message, message, "actor", actor, "error", err)
}

func noteReply[F any](s actorSeam, reply unseen.Future, msg F, err error) {
	noteResult(s.e, reply, msg, err)
}

// noteNoReply does nothing if there is no executor.
func noteNoReply[F any](s actorSeam, reply unseen.Future, msg F, err error) {
	if s.e != nil {
		noteRefusal(s.e, reply, msg, err)
	}
}

func seamOf(ex promise.Executor) actorSeam {
	e, _ := ex.(*Executor)
	return actorSeam{e}
}

// whenDone is a listener that does not count as a look at a failure.
func whenDone(f unseen.Future, fn func()) { unseen.OnDone(f, fn) }

// protect returns fn's error, or its panic once that has been reported.
func (s actorSeam) protect(actor func() string, fn func() error) (err error) {
	trap.Run(func() { err = fn() }, func(fault *promise.PanicError) {
		fault.Actor, err = actor(), fault
		s.e.report(fault)
	})
	return err
}

// noteDropped counts a message that was accepted and will never run.
func (s actorSeam) noteDropped(actor func() string) {
	e := s.e
	e.meters.lost.Add(1)
	if e.State() >= ShuttingDown {
		what, now := fmt.Sprintf("message to actor %q", actor()), s.now()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.shutdown.cut.add(what, now)
		e.shutdown.lostMessages++
	}
}

// noteLateMessage is for one that is refused because a shutdown has stopped its actor. If that did not wait for quiet, the
// message may be the result of work that was accepted.
func (s actorSeam) noteLateMessage(actor string) {
	if end, halfway := s.shutdownTimes(); s.e.State() == ShuttingDown && halfway < end && s.now() >= halfway {
		what, now := fmt.Sprintf("message that came after actor %.200q had been stopped", actor), s.now()
		s.e.mu.Lock()
		defer s.e.mu.Unlock()
		s.e.shutdown.cut.add(what, now)
	}
}

// Time.

func (s actorSeam) roughNow() time.Duration { return s.e.roughNow() }
func (s actorSeam) now() time.Duration      { return s.e.seams.Host.Elapsed() }
func (s actorSeam) timers() *timers.Queue   { return s.e.timers }

func (s actorSeam) repeat(initial time.Duration, p timers.Policy, fn func(), opts []scheduled.Option) (*timers.Timer, error) {
	return s.e.repeat(initial, p, fn, opts)
}

// after sets a timer that no report counts.
func (s actorSeam) after(d time.Duration, fn func()) *timers.Timer {
	t, _ := s.e.timers.Once(d, timers.Policy{Own: true}, fn) // a refusal fails its future
	return t
}

func (s actorSeam) afterDone(ctx context.Context, fn func()) (stop func() bool) {
	return s.e.seams.Host.AfterDone(ctx, fn)
}

// Shutdown.

func (s actorSeam) dropping() bool                       { return s.e.dropping.Load() }
func (s actorSeam) aborting() bool                       { return s.e.routines.aborting.Load() }
func (s actorSeam) whenDraining(fn func()) (stop func()) { return s.e.whenDraining(fn) }

// shutdownTimes returns when a shutdown will give up, and when half of its time is over. If it has no timeout, the first is
// what stands for one, and the second is [seam.Never].
func (s actorSeam) shutdownTimes() (end, halfway time.Duration) {
	s.e.mu.Lock()
	defer s.e.mu.Unlock()
	return s.e.shutdown.horizon, s.e.shutdown.halfway
}

// hold keeps the executor from being quiet, and is never reported.
func (s actorSeam) hold() (release func()) {
	w := &workEntry{work: unnamed}
	s.e.open(w, seam.Terminated)
	return func() { s.e.settle(w) }
}

// whenTerminated returns a nil stop if the executor has terminated already. status, which may be nil, is for a dump.
func (s actorSeam) whenTerminated(fn func(), status func() string) (stop func()) {
	h := inlineHook(seam.Terminated, fn)
	h.status = status
	if !s.e.addHook(h) {
		return nil
	}
	return func() { s.e.removeHook(h) }
}

// nextOrder returns a place among the stop hooks. Actors that are made one after another share one.
func (s actorSeam) nextOrder(shared bool) uint64 {
	if shared {
		return s.e.seams.Order.NextShared()
	}
	return s.e.seams.Order.Next()
}

// A stopTurn is a stop hook whose step lasts until it is ended.
type stopTurn hook

func newStopTurn(order uint64, name func() string, begin func()) *stopTurn {
	return &stopTurn{stage: seam.Stopping, order: order, name: name, run: dispatched(begin)}
}

func (s actorSeam) addTurn(t *stopTurn) (inTime bool)  { return s.e.addHook((*hook)(t)) }
func (s actorSeam) endTurn(t *stopTurn)                { s.e.endHook((*hook)(t)) }
func (s actorSeam) moveTurn(t *stopTurn, order uint64) { s.e.reorderHook((*hook)(t), order) }

// executorsOf returns the members of a service, in the order in which they own keys.
func executorsOf(s Service) ([]*Executor, error) { return membersOf(s) }
