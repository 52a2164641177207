package seam

import "sync/atomic"

// An Order numbers the things that a shutdown stops, as they are made. The process has one, and so has each simulation,
// whose runs must not depend on what else the process does. No number is zero.
type Order interface {
	// Next returns a number above all before it.
	Next() uint64
	// NextShared is Next, except that calls with no Next between them get the same number.
	NextShared() uint64
}

// A Counter is an [Order].
type Counter struct{ last atomic.Uint64 } // odd after NextShared

// Next implements [Order].
func (o *Counter) Next() uint64 {
	for {
		last := o.last.Load()
		if next := (last | 1) + 1; o.last.CompareAndSwap(last, next) {
			return next
		}
	}
}

// NextShared implements [Order].
func (o *Counter) NextShared() uint64 { return o.last.Or(1) | 1 }
