package executor

import (
	"context"

	"github.com/eddy/eddy/internal/core/list"
)

// A member is a function of a scope, and its routine. It has no future, since only the scope waits for it.
type member struct {
	routine
	node   list.Node[*routine]
	scope  *Scope
	fn     func(context.Context) error
	blocks bool
	err    error
}

func (m *member) launch() {
	sc := m.scope
	if m.fn == nil {
		m.fn = func(context.Context) error { return errNilFn }
	}
	if m.blocks {
		b, f := newBlocking(sc.ctx, sc.service, func(ctx context.Context) (struct{}, error) { return struct{}{}, m.fn(ctx) }, m.fn)
		if b != nil {
			b.start(func() {})
		}
		f.OnComplete(func(_ struct{}, err error) { sc.returned(nil, err) })
		return
	}
	m.init(sc.service.NextExecutor(), sc.ctx, m)
	m.node.Value = &m.routine
	sc.mu.Lock()
	sc.routines.Push(&m.node)
	sc.blocking--
	m.awaiting.awaited = sc.awaited
	sc.mark.Clear()
	sc.mu.Unlock()
	if err := m.e.submit((*routineStart)(&m.routine), func() {}); err != nil {
		m.complete(err)
	}
}

func (*member) begin() bool        { return true }
func (m *member) call()            { m.err = m.fn(m.ctx) }
func (m *member) function() string { return nameOf(m.fn) }

func (m *member) complete(fault error) {
	m.err = explainCancel(m.ctx, m.err)
	if fault != nil {
		m.err = fault
	}
	m.e.dispatchListener((*memberEnd)(m))
}

// A memberEnd is a member as the task that tells its scope.
type memberEnd member

func (*memberEnd) Counted() bool { return false }
func (*memberEnd) Fail(error)    {}
func (m *memberEnd) Run()        { m.scope.returned(&m.node, m.err) }
