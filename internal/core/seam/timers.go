package seam

import "time"

// TimerOwner is what a timer queue needs from the executor that runs it. P is *promise.PanicError.
type TimerOwner[P any] struct {
	Host Host
	// Admit says whether a new timer is accepted. It is called with the queue locked.
	Admit func(repeating bool) error
	// Wake is called when the earliest deadline has moved closer.
	Wake func()
	// Call runs a timer's task, as [Core.Call] does.
	Call func(fn func(), failed func(P))
}

// Timers is how its owner drives a timer queue. SetAside and RunDue belong to the owner's goroutine.
type Timers interface {
	// Deadline is the [Host.Elapsed] time of the earliest timer, or [Never]. It takes no lock.
	Deadline() time.Duration
	// SetAside picks the timers that are due at now.
	SetAside(now time.Duration)
	// RunDue runs them in order. After a runtime.Goexit, another call carries on with the rest.
	RunDue()
	// Fail ends the repeating timers with err, and the others too unless told to spare them.
	Fail(err error, spareOneShot bool)
	// Counts returns how many timers are waiting, and how many Fail has ended.
	Counts() (waiting, failed int)
}
