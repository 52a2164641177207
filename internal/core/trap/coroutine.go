package trap

import "iter"

// A Coroutine runs a function on a goroutine of its own, but on the thread of whoever resumes it. The runtime allows
// that only if the thread is as locked as it was at Start.
//
// iter.Pull passes a runtime.Goexit on to the resumer, and that cannot be stopped. A Coroutine keeps it to itself: it
// panics in the middle of the Goexit, iter.Pull passes on the panic instead, and Resume recovers that.
type Coroutine struct {
	next  func() (struct{}, bool)
	yield func(struct{}) bool
}

type exited struct{}

// Start prepares fn to run at the first Resume.
func (c *Coroutine) Start(fn func()) {
	c.next, _ = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		returned := false
		defer func() {
			if !returned {
				panicOrExited(recover())
			}
		}()
		fn()
		returned = true
	})
}

func panicOrExited(recovered any) {
	if recovered != nil {
		panic(recovered)
	}
	panic(exited{})
}

// Resume runs the function until it calls Suspend or ends, and reports which. Its panic becomes the caller's.
func (c *Coroutine) Resume() (suspended bool) {
	defer func() {
		if suspended {
			return
		}
		*c = Coroutine{}
		if recovered := recover(); recovered != nil && recovered != (exited{}) {
			panic(recovered)
		}
	}()
	_, suspended = c.next()
	return suspended
}

// Suspend is for the function. It returns at the next Resume.
func (c *Coroutine) Suspend() { c.yield(struct{}{}) }
