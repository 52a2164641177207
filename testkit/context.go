package testkit

import (
	"context"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/deadline"
)

// A watcher is the library waiting for a context to end. It is polled between steps, since context.AfterFunc would
// call it on a goroutine of its own, at a moment that no tape records.
type watcher struct {
	*activity
	done <-chan struct{} // The context's Err will not do, since that of a timeout may take the Sim's lock.
}

func (s *Sim) watch(ctx context.Context, m *member, fn func()) (stop func() bool) {
	o := s.originOf("context ends")
	w := &watcher{done: ctx.Done(), activity: once(m.life, func() {
		s.beginCallback(m.track, o)
		fn()
	})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, w)
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.watchers, w)
		if i >= 0 {
			s.watchers = slices.Delete(s.watchers, i, i+1)
		}
		return i >= 0 || s.withdrawLocked(w.activity)
	}
}

// noticeContexts reports whether anything is ready.
func (s *Sim) noticeContexts() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = slices.DeleteFunc(s.watchers, func(w *watcher) bool {
		select {
		case <-w.done:
			s.enqueueLocked(w.activity)
			return true
		default:
			return false
		}
	})
	return len(s.ready) > 0
}

// WithTimeout is [context.WithTimeout] of the background context, on the virtual clock.
func (s *Sim) WithTimeout(d time.Duration) (context.Context, context.CancelFunc) {
	return s.withTimeout(context.Background(), nil, d)
}

// withTimeout may be given no m for the test's own context, whose parent cannot end.
func (s *Sim) withTimeout(parent context.Context, m *member, d time.Duration) (context.Context, context.CancelFunc) {
	now, owner := s.Now(), (*life)(nil)
	if m != nil {
		now, owner = m.Now(), m.life
	}
	c := deadline.New(parent, now, d)
	return c, c.Start(s.after(owner, d, c.Expire), m.AfterDone)
}
