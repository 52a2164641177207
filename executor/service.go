package executor

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Service is what an [Executor], an event loop and a group all offer.
type Service interface {
	scheduled.Scheduler

	// Execute queues task. If it returns nil the task runs exactly once, and otherwise never.
	Execute(task func()) error

	// NextExecutor returns the executor itself, or a group's next choice.
	NextExecutor() *Executor

	// ShutdownGracefully begins to shut down, and returns Terminated. See [Executor.ShutdownGracefully].
	ShutdownGracefully(quiet, timeout time.Duration) *promise.Future[Report]

	// Shutdown shuts down with no quiet period and ctx as the timeout, and blocks until Terminated.
	Shutdown(ctx context.Context) error

	// Terminated returns the future that completes when the shutdown has. It cannot be canceled.
	Terminated() *promise.Future[Report]

	// State returns how far along its life the service is.
	State() State
}

// A State is a step in an executor's life. States only advance.
type State int

// The states, in order.
const (
	NotStarted   State = iota // has had no work, and has no goroutine
	Running                   // has its goroutine
	ShuttingDown              // still accepts work, and waits to be quiet
	Closed                    // refuses work, and finishes what it accepted
	Terminated                // has finished, and released its goroutine and descriptors
)

func (s State) String() string {
	if s < NotStarted || s > Terminated {
		return "State(" + strconv.Itoa(int(s)) + ")"
	}
	return [...]string{"NotStarted", "Running", "ShuttingDown", "Closed", "Terminated"}[s]
}

// Reasonable arguments for ShutdownGracefully.
const (
	DefaultQuietPeriod     = 2 * time.Second
	DefaultShutdownTimeout = 15 * time.Second
)

// A Report says what a shutdown had to cut short. A clean shutdown leaves it zero, but for the timers that were
// still set, as a repeating one always is.
type Report struct {
	TimedOut        bool // the timeout came before quiet did
	CanceledTimers  int  // timers that had a run to come, repeating ones included
	AbortedChannels int  // channels that were open at the timeout, or whose peers stopped taking their output
	Abandoned       int  // routines and functions of Go that had not returned, and holds that were not released
	Dropped         int  // accepted tasks that ShutdownNow did not run
}

var (
	// ErrShutdown is the reason for work that was refused or cut short by a shutdown.
	ErrShutdown = errors.New("executor: shut down")

	// ErrQueueFull is the reason for work refused by a bound: an executor's, an actor's or a pool's.
	ErrQueueFull = errors.New("executor: queue is full")

	errNilTask    = errors.New("executor: task is nil")
	errNilFn      = errors.New("executor: fn is nil")
	errNilContext = errors.New("executor: ctx is nil")
	errNilService = errors.New("executor: the service is nil")
)
