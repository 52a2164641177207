package executor

import (
	"cmp"
	"context"
	"errors"

	"github.com/eddy/eddy/internal/core/cause"
	"github.com/eddy/eddy/promise"
)

// AskAsync is [Ask] for a message that may wait: msg is a routine, as for [Async]. While it waits, the actor's other
// messages and its timers wait too, so it has the state to itself, and the executor's other work goes on.
//
// If ctx ends before msg has started, msg is skipped and the future fails. Once it has started, canceling the future cancels its context. [Actor.Stop] lets it finish. If it awaits a reply
// that cannot come before it returns, from its own actor or from one that is waiting for this one, that Await fails
// with [promise.ErrDeadlock].
func AskAsync[S, T any](ctx context.Context, a *Actor[S], msg func(context.Context, *S) (T, error)) *promise.Future[T] {
	if a == nil {
		return promise.Rejected[T](nil, errNilActor)
	}
	return askAsync(ctx, a, msg)
}

func askAsync[S, T any](ctx context.Context, to address[S], msg func(context.Context, *S) (T, error)) *promise.Future[T] {
	switch {
	case ctx == nil:
		return promise.Rejected[T](to.listeners(), errNoContext)
	case msg == nil:
		return promise.Rejected[T](to.listeners(), errNilMsg)
	}
	p := promise.New[T](to.listeners())
	req := &request[S, T, func(context.Context, *S) (T, error)]{msg: msg, result: p}
	m := &req.message
	if ctx.Done() != nil {
		m.aside = func() {
			stopWatching := m.actor.core().afterDone(ctx, func() {
				if m.withdraw() {
					m.reject(cause.Of(ctx))
				}
			})
			whenDone(p.Future(), func() { stopWatching() })
		}
	}
	m.fn = func(*S) {
		if err := cause.Of(ctx); err != nil {
			m.reject(err)
			return
		}
		r := &replying[S, T]{actor: m.actor, reply: p, msg: msg}
		m.becomeRoutine(ctx, &r.errand, r)
	}
	return req.sendTo(to)
}

var errNoContext = errors.New("executor: ctx is nil")

func (m *message[S]) becomeRoutine(ctx context.Context, w *errand, body errandBody) {
	w.prepare(ctx, m.actor.e, body)
	m.inRoutine = true
	m.actor.occupy(w, withMessage)
	w.start()
}

// endRoutine is the end of such a message, but for a call of advance.
func (a *Actor[S]) endRoutine(w *errand, fault error) {
	a.vacate()
	if w.panicked() {
		a.crash(fault)
	}
}

// replying is the routine of an AskAsync.
type replying[S, T any] struct {
	errand errand
	actor  *Actor[S]
	reply  *promise.Promise[T]
	msg    func(context.Context, *S) (T, error)
	value  T
	err    error
}

func (r *replying[S, T]) begin() bool                     { return beginErrand(&r.errand, r.reply) }
func (r *replying[S, T]) call()                           { r.value, r.err = r.msg(r.errand.context(), r.actor.state) }
func (r *replying[S, T]) function() string                { return functionName(r.msg) }
func (r *replying[S, T]) blame(fault *promise.PanicError) { r.actor.blame(fault) }

func (r *replying[S, T]) complete(fault error) {
	r.actor.endRoutine(&r.errand, fault)
	noteReply(r.actor.core(), r.reply.Future(), r.msg, r.err)
	r.reply.Complete(r.value, cmp.Or(fault, errandError(&r.errand, r.err)))
	r.actor.advance()
}

// telling is the routine of a TellAsync.
type telling[S any] struct {
	errand errand
	actor  *Actor[S]
	msg    func(context.Context, *S) error
	err    error
}

func (*telling[S]) begin() bool                       { return true }
func (t *telling[S]) call()                           { t.err = t.msg(t.errand.context(), t.actor.state) }
func (t *telling[S]) function() string                { return functionName(t.msg) }
func (t *telling[S]) blame(fault *promise.PanicError) { t.actor.blame(fault) }

func (t *telling[S]) complete(fault error) {
	a := t.actor
	a.endRoutine(&t.errand, fault)
	if t.err != nil {
		a.core().logMessageFailure(a.name(), t.err)
	}
	a.advance()
}

func tellAsync[S any, A address[S]](ctx context.Context, to A, msg func(context.Context, *S) error) error {
	switch {
	case ctx == nil:
		return errNoContext
	case msg == nil:
		return errNilMsg
	case ctx.Err() != nil:
		return cause.Of(ctx)
	}
	a, t, err := to.reserve(plainTicket)
	if err != nil {
		return err
	}
	m := &message[S]{actor: a}
	m.fn = func(*S) {
		r, values := &telling[S]{actor: a, msg: msg}, ctx
		if values != context.Background() {
			values = context.WithoutCancel(ctx)
		}
		m.becomeRoutine(values, &r.errand, r)
	}
	return a.send(m, t)
}
