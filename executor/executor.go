package executor

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/eddy/eddy/internal/core/alarm"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/loglimit"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/serial"
	"github.com/eddy/eddy/internal/core/spin"
	"github.com/eddy/eddy/internal/core/timers"
	"github.com/eddy/eddy/internal/core/unseen"
	"github.com/eddy/eddy/promise"
)

// An Executor is one task queue and one timer heap, served by one goroutine. It is a [Service] and a
// [promise.Executor]. Once it has had work it lives until it is shut down.
type Executor struct {
	// Fixed at construction.
	door
	*inbox
	cfg        Config
	seams      seam.Seams[Service]
	rank       uint64 // the order in which to lock several executors
	unbounded  bool   // there is no MaxPending, MeasureDelay or Tracer
	timers     *timers.Queue
	terminated *promise.Promise[Report]
	label      context.Context // for profiles; nil with Config.Manual, since a caller's own could not be put back
	orphans    serial.Queue    // runs listeners after termination

	// Often read, seldom written.
	owner    atomic.Uint64 // the ID of the goroutine while there is one
	guest    atomic.Uint64 // that of the stack which it resumed last, while that is alive; it runs only when resumed
	number   atomic.Uint64 // by which stack traces know the goroutine, or the one that made the running routine
	state    atomic.Int32  // a State; written under mu
	dropping atomic.Bool   // ShutdownNow was called
	stalls   stallWatch

	impatientUntil atomic.Int64 // a time.Duration; see crowd.go

	// Seldom used, and with locks of their own.
	failures  unseen.Watch
	logLimits loglimit.Limits

	_      cpu.CacheLinePad
	queued atomic.Int64 // values in the queues of NewQueue

	// Guarded by mu. Submitters write the first, and the goroutine seldom reads it.
	_        cpu.CacheLinePad
	accepted uint64 // tasks that count toward MaxPending
	_        cpu.CacheLinePad
	parent   Service
	member   Service // what parent knows the executor as
	account  account
	hooks    hooks
	ran      bool // Run was called
	shutdown shutdown
	rejected uint64
	wakeups  uint64

	// Written by the goroutine alone, and read by anyone.
	_        cpu.CacheLinePad
	working  atomic.Bool // from a turn's first activity until a turn ends with nothing left over
	aside    atomic.Bool // the turn has done nothing but begin a callback that is no activity
	meters   meters
	routines routines

	// The goroutine's own. They live here, not on its stack, so that another can take over after a Goexit.
	local         goroutine.Local
	phase         phase
	sheltered     bool // the turns are being taken in a coroutine; see stay
	batch         fifo // comes before incoming; see queuesOwn
	round         round
	current       task          // is running; or nil
	calling       bool          // a callback other than a task is running
	clock         time.Duration // a reading that is no older than the last sleep, look or sample; see roughNow
	pollAt        time.Duration // until when the I/O layer need not be asked for events again
	endings       fifo          // the AfterTurn tasks of this turn, behind any that earlier turns left
	due           int           // how many of endings the phase may run
	begun         int           // how many of those it has begun
	budget        time.Duration
	streakEnd     time.Duration // when the running routine has had its budget; see Pace
	endingsStopAt time.Duration // when the AfterTurn tasks of this turn have had their budget
	active        bool          // this turn ran something
	spinner       spin.Spinner
	gatherer      spin.Gatherer
	alarm         alarm.Alarm
	ioStage       seam.Stage // the last that the I/O layer was told of
	lastBatches   int        // taken in the Finishing stage
	exiting       string     // the actor that is calling Goexit, which unlike a panic carries nothing to those further out
}

// An inbox is the memory that passes between a submitter's processor and the executor's, and each cache line that
// passes costs more than the rest of a task. So it is one line, with room for one task. It is allocated by itself, because
// the allocator aligns an object of that size.
type inbox struct {
	mu       sync.Mutex
	incoming fifo
	signaled atomic.Bool // see signalLocked
	started  bool        // the goroutine was started, or with Config.Manual is wanted
	asleep   bool        // see signalLocked
	patience uint8       // so many tasks may come before a sleeping executor is signaled; see crowd.go
	orphaned bool        // no goroutine will look at incoming again
}

var (
	ranks atomic.Uint64
	order seam.Counter
)

// New returns an executor. It has no goroutine until it is given work.
func New(cfg Config) (*Executor, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	e := &Executor{inbox: new(inbox), cfg: cfg, seams: *seam.Of(&cfg.door), rank: ranks.Add(1), budget: seam.MaxTaskBudget}
	e.unbounded = cfg.MaxPending == 0 && !cfg.MeasureDelay && e.seams.Tracer == nil
	e.seams.Core = core{e}
	e.seams.Shortcut.Executor, e.seams.Shortcut.Dispatch, e.seams.Shortcut.Local = e, e.dispatchListener, &e.local
	if e.seams.Host == nil {
		e.seams.Host = seam.Real()
	}
	e.local.Executor = e
	e.local.Life, _ = e.seams.Host.(goroutine.Life)
	if e.seams.Order == nil {
		e.seams.Order = &order
	}
	e.shutdown.horizon, e.shutdown.halfway = seam.Never, seam.Never
	if e.seams.IO == nil {
		e.pollAt = seam.Never
	}
	switch {
	case e.seams.Waiter != nil:
	case cfg.Unlocked: // a program may have more of those than it has descriptors
		e.seams.Waiter = seam.NewWaiter(nil)
	default:
		e.seams.Waiter = seam.NewWaiter(&e.alarm)
	}
	if e.seams.Tracer == nil { // a simulation has checks of its own
		e.failures.AfterFunc = e.seams.Host.AfterFunc
		if cfg.StallThreshold > 0 {
			e.stalls.turnOn(cfg.StallThreshold)
		}
	}
	if !cfg.Manual {
		e.label = e.withLabel(context.Background())
	}
	e.terminated = promise.New[Report](e)
	e.terminated.SetUncancelable()
	*seam.Of(&e.door) = e.seams // not sooner, or a simulation would report terminated as a leak
	e.timers = timers.NewQueue(timers.Owner{
		Executor: e, Host: e.seams.Host, Exact: e.seams.Tracer != nil,
		Due: e.noteWorking, Admit: e.admitTimer, Wake: e.wake,
		Call: e.call, CallAside: e.callAside, Watch: e.newPause,
	})
	e.orphans.Go, e.orphans.Call = e.seams.Host.Start, e.callOrphan
	return e, nil
}

// Name returns [Config.Name], or its default.
func (e *Executor) Name() string { return e.cfg.Name }

// Logger returns [Config.Logger], or its default, with the executor's name as an attribute.
func (e *Executor) Logger() *slog.Logger {
	logger := e.cfg.Logger
	if logger == nil {
		logger = slog.Default()
	}
	return logger.With("executor", e.cfg.Name)
}

// InLoop reports whether the caller is on the executor's goroutine.
func (e *Executor) InLoop() bool {
	caller := uint64(goroutine.Current())
	return e.owner.Load() == caller || e.guest.Load() == caller
}

// State returns how far along its life the executor is.
func (e *Executor) State() State { return State(e.state.Load()) }

// NextExecutor returns e.
func (e *Executor) NextExecutor() *Executor { return e }

// Parent returns the group that e is a member of, or nil. If e is in several groups, it is the one that was made
// last, even once that has shut down. Nothing else depends on it: e works for all of its groups alike.
func (e *Executor) Parent() Service {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.parent
}
