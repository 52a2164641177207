package executor

import (
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A task is an entry in the queue. The function types below become one without an allocation.
type task = seam.Job

// executed is a function given to Execute or AfterTurn.
type executed func()

func (executed) Counted() bool { return true }
func (fn executed) Run()       { fn() }
func (executed) Fail(error)    {}

// dispatched is a listener, a hook or a channel operation.
type dispatched func()

func (dispatched) Counted() bool { return false }
func (fn dispatched) Run()       { fn() }
func (dispatched) Fail(error)    {}

// An ending is an AfterTurn task that came through the queue, and so has yet to be put off.
type ending struct{ task }

// A timedTask is one under [Config.MeasureDelay].
type timedTask struct {
	task
	queuedAt time.Duration
}

var timedTasks = sync.Pool{New: func() any { return new(timedTask) }}

func timed(t task, now time.Duration) *timedTask {
	wrapper := timedTasks.Get().(*timedTask) //nolint:forcetypeassert // the pool has nothing else
	*wrapper = timedTask{t, now}
	return wrapper
}

// unwrap is the last use of t.
func (t *timedTask) unwrap(now time.Duration) (inner task, waited time.Duration) {
	inner, waited, t.task = t.task, now-t.queuedAt, nil
	timedTasks.Put(t)
	return inner, waited
}

// A tracedTask tells a simulation where it was submitted.
type tracedTask struct {
	task
	running func()
}

func (t tracedTask) Run() {
	t.running()
	t.task.Run()
}
