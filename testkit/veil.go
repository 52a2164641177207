package testkit

import (
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport"
)

// A veil hides the simulation from the race detector, to which each step would otherwise happen before the next.
//
// It has two sides. The simulation's goroutines know everything that has happened. The program's know only what they would in
// production. So no goroutine crosses over: a call from the program is made by a clerk, and a call into it by a courier. Both
// are waited for under hush. A result comes back as a copy, since memory that the simulation has allocated counts as written by it.
//
// A call that goes around the veil takes the Sim's lock, and so learns too much. That can hide a race, but not make one up.
//
// The detector has room for 256 goroutines, and a new one takes over what the last in its place knew. So clerks are used again.
type veil struct {
	all  edge // everything that has happened
	test edge // what the test knew when it last called the simulation

	errands chan *errand
	idle    atomic.Int32 // clerks that no caller has claimed
	lifted  chan struct{}

	backstage bool // the test is waiting for a clerk that drives; by peek and poke

	mu     sync.Mutex // is the simulation's
	clerks []uint64   // their numbers
	notes  []func()   // that were given to Observe
	ways   ways
}

// An edge is a place through which one goroutine happens before another, for the race detector alone.
type edge struct{ _ int64 }

//go:norace
//go:noinline
func peek[T any](p *T) T { return *p }

//go:norace
//go:noinline
func poke[T any](p *T, v T) { *p = v }

// clone copies what the simulation has allocated. The built-in functions would tell the detector.
//
//go:norace
func clone[S string | []byte](from S) []byte {
	to := make([]byte, len(from))
	for i := range to {
		to[i] = from[i]
	}
	return to
}

func newVeil() *veil {
	return &veil{
		errands: make(chan *errand), lifted: make(chan struct{}),
		ways: ways{map[transport.Stream]*way{}, map[netip.AddrPort]*edge{}},
	}
}

type errand struct {
	fn       func()
	done     chan struct{}
	returned bool
	panicked any
}

// aside has a clerk call fn. If that does not return, nor does aside.
func (v *veil) aside(fn func()) {
	e := &errand{fn: fn, done: make(chan struct{}, 1)}
	v.all.release()
	hush()
	hire := v.idle.Add(-1) < 0
	if hire {
		v.idle.Add(1)
	}
	unhush()
	if hire {
		go v.clerk()
	}
	if !v.hand(e) {
		v.all.acquire()
		fn()
		return
	}
	v.test.acquire()
	if peek(&e.returned) {
		return
	}
	v.all.acquire()
	if e.panicked != nil {
		panic(e.panicked)
	}
	runtime.Goexit()
}

// hand returns once e is done, or false if the run is over.
func (v *veil) hand(e *errand) bool {
	hush()
	defer unhush()
	select {
	case v.errands <- e:
		<-e.done
		return true
	case <-v.lifted:
		return false
	}
}

// asked is aside for a result, which must not lead to anything that fn has allocated.
func asked[T any](v *veil, fn func() T) T {
	result := new(T)
	v.aside(func() { *result = fn() })
	return peek(result)
}

func (v *veil) clerk() {
	v.mu.Lock()
	v.clerks = append(v.clerks, goroutine.Number())
	v.mu.Unlock()
	for {
		select {
		case e := <-v.errands:
			v.run(e)
		case <-v.lifted:
			return
		}
	}
}

func (v *veil) run(e *errand) {
	v.all.acquire()
	defer func() {
		e.panicked = recover()
		v.all.release()
		if e.returned || e.panicked != nil { // after a Goexit there is one clerk fewer
			v.idle.Add(1)
		}
		e.done <- struct{}{}
	}()
	e.fn()
	e.returned = true
}

// others returns the clerks' numbers, but for the caller's. v may be nil.
func (v *veil) others() []uint64 {
	if v == nil {
		return nil
	}
	caller := goroutine.Number()
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(v.clerks), func(number uint64) bool { return number == caller })
}

// A courier calls one function of the program's, on a goroutine that knows what the courier's maker knew.
type courier struct {
	veil        *veil
	made        edge
	calls, back chan struct{}
	last        func() // or nil
	serving     bool   // it has a goroutine; by peek and poke
}

func (v *veil) newCourier() *courier {
	return &courier{veil: v, calls: make(chan struct{}), back: make(chan struct{})}
}

// once returns what the simulation calls in place of fn. Each call has a new goroutine.
func (v *veil) once(fn func()) (call func()) { return v.newCourier().carry(fn, false) }

// often is once for a fn that returns, and keeps one goroutine. The calls must not overlap.
func (v *veil) often(fn func()) (call func()) { return v.newCourier().carry(fn, true) }

func (c *courier) carry(fn func(), stays bool) (call func()) {
	v, calls, back, made := c.veil, c.calls, c.back, &c.made
	reply := func() {
		v.all.release()
		hush()
		back <- struct{}{}
		unhush()
	}
	serve := func() {
		made.acquire()
		if c.last != nil {
			defer c.last()
		}
		for more := true; more && v.await(calls); more = stays {
			func() {
				defer reply()
				v.test.acquire()
				fn()
			}()
		}
	}
	made.release()
	return func() {
		if !peek(&c.serving) {
			poke(&c.serving, stays)
			hush()
			go serve()
			unhush()
		}
		v.all.release()
		select {
		case calls <- struct{}{}:
			hush()
			<-back
			unhush()
			v.all.acquire()
		case <-v.lifted:
		}
	}
}

// await reports whether ch was ready before the run was over. The caller learns nothing by it.
func (v *veil) await(ch <-chan struct{}) bool {
	hush()
	defer unhush()
	select {
	case <-ch:
		return true
	case <-v.lifted:
		return false
	}
}

// aside calls fn as the simulation.
func (s *Sim) aside(fn func()) {
	if s.veil == nil {
		fn()
		return
	}
	s.veil.aside(fn)
}

// hushed is hush for a run that has a veil. Any other needs the order.
func (s *Sim) hushed() (undo func()) {
	if s.veil == nil {
		return func() {}
	}
	hush()
	return unhush
}
