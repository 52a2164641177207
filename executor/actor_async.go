package executor

import (
	"cmp"
	"context"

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
		return promise.Rejected[T](to.listeners(), errNilContext)
	case msg == nil:
		return promise.Rejected[T](to.listeners(), errNilMsg)
	}
	p := promise.New[T](to.listeners())
	m := new(message[S])
	if ctx.Done() != nil {
		m.aside = func() {
			stopWatching := m.actor.e.seams.Host.AfterDone(ctx, func() {
				if m.withdraw() {
					p.Reject(cause.Of(ctx))
				}
			})
			p.Future().OnComplete(func(T, error) { stopWatching() })
		}
	}
	m.fn = func(state *S) {
		if err := cause.Of(ctx); err != nil {
			p.Reject(err)
			return
		}
		r := &replying[S, T]{Actor: m.actor, reply: p, msg: msg, state: state}
		r.routine.init(m.actor.e, ctx, r)
		m.inRoutine = true
		r.occupy(&r.routine)
		r.start()
	}
	request(to, p, m)
	return p.Future()
}

// replying is the routine of an AskAsync.
type replying[S, T any] struct {
	*Actor[S]
	routine
	reply *promise.Promise[T]
	msg   func(context.Context, *S) (T, error)
	state *S
	value T
	err   error
}

func (r *replying[S, T]) begin() bool      { return begin(&r.routine, r.reply) }
func (r *replying[S, T]) call()            { r.value, r.err = r.msg(r.ctx, r.state) }
func (r *replying[S, T]) function() string { return nameOf(r.msg) }

func (r *replying[S, T]) complete(fault error) {
	r.vacate()
	if r.fault != nil {
		r.crash(fault)
	}
	r.reply.Complete(r.value, cmp.Or(fault, explainCancel(r.ctx, r.err)))
	r.advance()
}
