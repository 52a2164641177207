// Package hidden gives an exported struct a field that eddy's packages can reach and programs cannot.
//
// The struct embeds a Field under a lower-case alias, so it exports nothing new:
//
//	type seams = hidden.Field[seam.Seams]
//	type Config struct{ Name string; seams }
//
// Any package that may import this one then writes hidden.Of(&cfg), and the compiler checks the type.
package hidden

// A Field holds a T for the struct that embeds it.
type Field[T any] struct{ value T }

func (f *Field[T]) field() *T { return &f.value }

// Of returns the address of the value in holder's [Field].
func Of[T any](holder interface{ field() *T }) *T { return holder.field() }
