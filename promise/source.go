package promise

import "github.com/eddy/eddy/internal/core/waits"

// This file tells package waits what a pending future is waiting for.

type origin = waits.Source

// A vertex is a future as a node of the graph.
type vertex[T any] Future[T]

func (v *vertex[T]) WaitsFor(*waits.Search) waits.Node {
	f := (*Future[T])(v)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() == done {
		return nil
	}
	return *waits.SourceOf(&f.origin)
}

func (v *vertex[T]) StillWaitsFor(waits.Node) bool { return !(*Future[T])(v).IsDone() }

// dependOn notes that p cannot succeed before source has finished.
func (p *Promise[T]) dependOn(source waits.Node) {
	f := &p.future
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.Load() != done {
		*waits.SourceOf(&f.origin) = source
	}
}

// watcherLocked returns f's source if that is a watcher. Only a future that can be canceled, and so has extras, has one.
func (f *Future[T]) watcherLocked() (w waits.Watcher) {
	if f.extras != nil {
		w, _ = (*waits.SourceOf(&f.origin)).(waits.Watcher)
	}
	return w
}

// tellSourceLocked follows a change in who is waiting for f.
func (f *Future[T]) tellSourceLocked() {
	switch w := f.watcherLocked(); {
	case w == nil:
	case f.listeners.Front() != nil:
		w.SetAwaited(waits.Yes)
	case f.extras.doneChan != nil:
		w.SetAwaited(waits.Perhaps)
	default:
		w.SetAwaited(waits.No)
	}
}

func (l *link[T, U]) WaitsFor(s *waits.Search) waits.Node {
	if l.follows {
		s.MayChange()
	}
	if f := l.future.Load(); f != nil {
		return (*vertex[T])(f)
	}
	return nil
}

// every is the inputs of All or Settled.
type every[T any] struct{ inputs []*Future[T] }

func (e *every[T]) WaitsFor(s *waits.Search) waits.Node {
	rest := e.inputs
	return s.Each(func() waits.Node {
		for len(rest) > 0 {
			f := rest[0]
			rest = rest[1:]
			if !f.IsDone() {
				return (*vertex[T])(f)
			}
		}
		return nil
	})
}
