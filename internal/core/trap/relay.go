package trap

import "sync"

// A Relay takes turns with a function, as a [Coroutine] does, but gives it an ordinary goroutine. A switch costs more,
// and in return the function may do as it likes with its thread, and end with runtime.Goexit.
type Relay struct {
	resumed, suspended chan struct{}
	stopping           sync.Once
}

// StartRelay prepares fn to run at the first Resume. Its suspend returns at the next, or returns false after Stop.
func StartRelay(fn func(suspend func() bool)) *Relay {
	r := &Relay{resumed: make(chan struct{}), suspended: make(chan struct{})}
	go func() {
		defer close(r.suspended)
		if r.await() {
			fn(r.suspend)
		}
	}()
	return r
}

func (r *Relay) await() bool {
	_, resumed := <-r.resumed
	return resumed
}

func (r *Relay) suspend() bool {
	r.suspended <- struct{}{}
	return r.await()
}

// Resume runs the function until it suspends itself or ends. It must not have ended before.
func (r *Relay) Resume() {
	r.resumed <- struct{}{}
	<-r.suspended
}

// Stop runs the function to its end, unless it is there.
func (r *Relay) Stop() {
	r.stopping.Do(func() { close(r.resumed) })
	for more := true; more; {
		_, more = <-r.suspended
	}
}
