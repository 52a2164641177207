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
	// NotStarted means that it has had no work, and has no goroutine.
	NotStarted State = iota

	// Running means that it has its goroutine.
	Running

	// ShuttingDown means that it still accepts work, and waits to be quiet.
	ShuttingDown

	// Closed means that it refuses work, and finishes what it has accepted.
	Closed

	// Terminated means that it has finished, and has released its goroutine and descriptors.
	Terminated
)

// String returns the name of the state.
func (s State) String() string {
	if s < NotStarted || s > Terminated {
		return "State(" + strconv.Itoa(int(s)) + ")"
	}
	return [...]string{"NotStarted", "Running", "ShuttingDown", "Closed", "Terminated"}[s]
}

// DefaultQuietPeriod and DefaultShutdownTimeout are reasonable arguments for ShutdownGracefully.
const (
	DefaultQuietPeriod     = 2 * time.Second
	DefaultShutdownTimeout = 15 * time.Second
)

// A Report says what a shutdown had to cut short. A clean shutdown leaves it zero, but for the program's timers
// that were still set, as a repeating one always is.
type Report struct {
	// TimedOut is true if the timeout came before all was quiet.
	TimedOut bool

	// CanceledTimers counts the timers that had a run to come, repeating ones included.
	CanceledTimers int

	// AbortedChannels counts the channels that were open at the timeout, or whose peers stopped taking their output.
	AbortedChannels int

	// Abandoned counts the routines and the functions of [Go] that had not returned, and the holds that were not released.
	Abandoned int

	// Dropped counts the accepted tasks that ShutdownNow did not run, the messages to actors that did not run, and the values that were left in a [Queue].
	Dropped int
}

var (
	// ErrShutdown is the reason for work that was refused or cut short by a shutdown.
	ErrShutdown = errors.New("executor: shut down")

	// ErrCutShort is the error of a graceful shutdown that did not finish all the work. Its text says what was cut.
	ErrCutShort = errors.New("executor: the shutdown cut work short")

	// ErrQueueFull is the reason for work refused by a bound: an executor's, an actor's, a pool's or a [Queue]'s.
	ErrQueueFull = errors.New("executor: queue is full")

	errNilTask    = errors.New("executor: task is nil")
	errNilFn      = errors.New("executor: fn is nil")
	errNilFuture  = errors.New("executor: the future is nil")
	errNilContext = errors.New("executor: ctx is nil")
	errNilService = errors.New("executor: the service is nil")
)
