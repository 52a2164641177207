package seam

import "sync/atomic"

// An Order numbers the things that a shutdown stops, as they are made. The process has one, and so has each simulation,
// whose runs must not depend on what else the process does. No number is zero.
type Order struct{ last atomic.Uint64 } // odd after NextShared

// Next returns a number above all before it.
func (o *Order) Next() uint64 {
	for {
		last := o.last.Load()
		if next := (last | 1) + 1; o.last.CompareAndSwap(last, next) {
			return next
		}
	}
}

// NextShared is Next, except that calls with no Next between them get the same number.
func (o *Order) NextShared() uint64 { return o.last.Or(1) | 1 }
