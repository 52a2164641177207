package group

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/seam"
)

// A Chooser makes the function that picks a group's next member. It is called once for each group, with the number
// of members and a function that gives a member's load: its tasks that are waiting or running, plus its channels.
// The load of a member that was shut down by itself is [math.MaxInt32].
//
// The function it returns is called from many goroutines at once. It returns an index, which is taken modulo n.
// If it picks such a member it is asked again, n times in all, and then the next member in order is taken.
type Chooser func(n int, load func(i int) int) (next func() int)

// An Option configures a group.
type Option func(*options)

type options struct{ chooser Chooser }

// WithChooser picks members with c, in place of [RoundRobin].
func WithChooser(c Chooser) Option { return func(o *options) { o.chooser = c } }

func chooserOf(opts []Option) (Chooser, error) {
	o := options{chooser: RoundRobin}
	for i, opt := range opts {
		if opt == nil {
			return nil, fmt.Errorf("group: opts[%d] is nil", i)
		}
		opt(&o)
	}
	if o.chooser == nil {
		return nil, errors.New("group: the chooser given to WithChooser is nil")
	}
	return func(n int, load func(int) int) func() int {
		next := o.chooser(n, load)
		if next == nil {
			return nil
		}
		return func() int {
			i := next()
			if i < 0 || i >= n {
				i = (i%n + n) % n
			}
			return i
		}
	}, nil
}

// RoundRobin is the [Chooser] that takes the members in turn, from the first. It is the default.
func RoundRobin(n int, _ func(int) int) func() int { return (&rotation{n: uint32(n)}).next }

type rotation struct {
	n     uint32
	count atomic.Uint32
}

func (r *rotation) next() int {
	if r.n&(r.n-1) == 0 {
		return int((r.count.Add(1) - 1) & (r.n - 1))
	}
	// No other size divides 2³², so a counter left to wrap would favour the first members.
	for {
		if i := r.count.Load(); r.count.CompareAndSwap(i, (i+1)%r.n) {
			return int(i)
		}
	}
}

// LeastLoaded is the [Chooser] that takes the member with the lowest load, and equally loaded ones in turn.
// It looks at every member, so it suits tasks that are long or uneven, and connections.
func LeastLoaded(n int, load func(int) int) func() int {
	var cursor atomic.Uint64
	return func() int {
		first := int((cursor.Add(1) - 1) % uint64(n))
		best, least := first, load(first)
		for step := 1; step < n && least > 0; step++ {
			i := (first + step) % n
			if l := load(i); l < least {
				best, least = i, l
			}
		}
		if best != first {
			cursor.Store(uint64(best) + 1) // or the member after some busy ones would get all of their turns
		}
		return best
	}
}

// Index returns the index of the member that owns key. It depends only on the key and the size of the group,
// so it is the same in every run, and stays the same if that member is shut down.
func (g *Group[M]) Index(key string) int { return seam.OwnerOf(key, len(g.members)) }
