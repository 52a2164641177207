package seam

import "context"

// A Tracer learns where things are made, so that a simulation can name the line behind each step and each
// leak. Production has none.
type Tracer interface {
	// Trace notes that the caller is making something of the given kind. If open is not nil, it reports
	// whether the thing is still unfinished. Call running just before each callback on its behalf.
	Trace(kind Kind, open func() bool) (running func())
}

// AfterDone is [context.AfterFunc], except that a simulation's Tracer makes fn one of its steps. t may be nil.
func AfterDone(ctx context.Context, t Tracer, fn func()) (stop func() bool) {
	if sim, ok := t.(interface {
		AfterDone(context.Context, func()) func() bool
	}); ok {
		return sim.AfterDone(ctx, fn)
	}
	return context.AfterFunc(ctx, fn)
}

// A Kind is a kind of thing that is traced.
type Kind string

// The kinds.
const (
	Task     Kind = "task"
	Listener Kind = "listener"
	Promise  Kind = "promise"
	Timer    Kind = "timer"
	Channel  Kind = "channel"
)

// Traced is embedded in an executor so that packages which know it only by an interface can find its Tracer.
type Traced struct{ t Tracer }

// With returns a Traced for t.
func With(t Tracer) Traced { return Traced{t} }

func (t *Traced) tracer() Tracer { return t.t }

// TracerOf returns the Tracer of an executor, or nil.
func TracerOf(executor interface{ InLoop() bool }) Tracer {
	if t, ok := executor.(interface{ tracer() Tracer }); ok {
		return t.tracer()
	}
	return nil
}
