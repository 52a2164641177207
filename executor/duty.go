package executor

import (
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/waits"
	"github.com/eddy/eddy/promise"
)

// A Duty is work that one routine does at a time, and that promises of your own wait for. It lets the detection of
// deadlocks see through those promises: an Await that closes a circle through the routine on duty fails with
// [promise.ErrDeadlock]. It is no lock. The zero value is ready, and must not be copied.
type Duty struct{ holder atomic.Pointer[routine] }

// Do calls fn with the calling routine on duty. Outside a routine it only calls fn.
func (d *Duty) Do(fn func() error) error {
	if r, ok := goroutine.Mine().Running().(*routine); ok {
		r.awaiting.mu.Lock()
		r.awaiting.awaited = true
		r.awaiting.mu.Unlock()
		d.holder.Store(r)
		defer d.holder.CompareAndSwap(r, nil)
	}
	return fn()
}

// Behind says that p cannot succeed while any routine is on duty d. Call it before p's future is handed out. If d is nil,
// it does nothing.
func Behind[T any](d *Duty, p *promise.Promise[T]) {
	if d != nil {
		*waits.SourceOf(p.Future()) = (*onDuty)(d)
	}
}

// onDuty is a duty as what its promises wait for.
type onDuty Duty

func (d *onDuty) WaitsFor(s *waits.Search) waits.Node {
	s.MayChange()
	if r := d.holder.Load(); r != nil {
		return r
	}
	return nil
}

func (d *onDuty) StillWaitsFor(next waits.Node) bool { return next == waits.Node(d.holder.Load()) }
