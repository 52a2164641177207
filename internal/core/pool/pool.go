// Package pool is a typed [sync.Pool].
package pool

import "sync"

// Of is a pool of *T. The zero value is empty.
type Of[T any] struct{ pool sync.Pool }

// Get returns something that was put, or else a new zero T.
func (p *Of[T]) Get() *T {
	if v, ok := p.pool.Get().(*T); ok {
		return v
	}
	return new(T)
}

// Put offers v for reuse.
func (p *Of[T]) Put(v *T) { p.pool.Put(v) }
