package seam

import "context"

// An Ending is a value of a context that the start of a shutdown ends. Whoever is going to hear of that on another
// goroutine calls it, and the shutdown then waits for done, which may be called twice.
type Ending func(ctx context.Context) (done func())

type endingKey struct{}

// WithEnding returns ctx with e, beside any Ending that it has.
func WithEnding(parent context.Context, e Ending) context.Context {
	outer, nested := parent.Value(endingKey{}).(Ending)
	if !nested {
		return context.WithValue(parent, endingKey{}, e)
	}
	return context.WithValue(parent, endingKey{}, Ending(func(ctx context.Context) func() {
		first, second := outer(ctx), e(ctx)
		return func() {
			first()
			second()
		}
	}))
}

// ExpectEnd calls the Ending of ctx, if it has one.
func ExpectEnd(ctx context.Context) (done func()) {
	if e, ok := ctx.Value(endingKey{}).(Ending); ok {
		return e(ctx)
	}
	return func() {}
}
