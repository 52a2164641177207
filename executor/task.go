package executor

// A task is an entry in the queue. The function types below become one without an allocation.
type task interface {
	// counted reports whether the task counts toward MaxPending, and may be dropped by ShutdownNow. It is
	// asked just before run, and is true once at most for a task that runs more than once.
	counted() bool
	run()
	// fail is called when run panicked or, with ErrShutdown, in place of run.
	fail(err error)
}

// executed is a function given to Execute or AfterTurn.
type executed func()

func (executed) counted() bool { return true }
func (fn executed) run()       { fn() }
func (executed) fail(error)    {}

// dispatched is a listener, a hook or a channel operation.
type dispatched func()

func (dispatched) counted() bool { return false }
func (fn dispatched) run()       { fn() }
func (dispatched) fail(error)    {}

// An ending is an AfterTurn task that came through the queue, and so has yet to be put off.
type ending struct{ task }

// A tracedTask tells a simulation where it was submitted.
type tracedTask struct {
	task
	running func()
}

func (t tracedTask) run() {
	t.running()
	t.task.run()
}
