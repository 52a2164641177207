package executor

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/internal/core/spin"
	"github.com/eddy/eddy/internal/core/thread"
)

type door = seam.Door[Service]

// Config configures an [Executor]. The zero value is valid.
type Config struct {
	// Name appears in logs, as the pprof label "executor" and, on Linux, as the thread's name. It defaults to "eddy".
	Name string

	// MaxPending bounds the tasks that wait to start: those of Execute, Submit, AfterTurn, Async, Tell and Ask, but
	// never listeners, timers or channel operations. If it is zero, there is no limit.
	MaxPending int

	// OnFull says what a submission does when MaxPending tasks are waiting. If it is nil, the task is refused with
	// [ErrQueueFull].
	OnFull FullPolicy

	// Unlocked leaves the goroutine free to move between threads. It then wakes faster, but has no thread to
	// name, pin or prepare.
	Unlocked bool

	// Manual gives the executor no goroutine of its own: it runs on the one that calls [Executor.Run], and its work
	// waits until then.
	Manual bool

	// CPUs pins the thread to these processors. Only Linux can.
	CPUs []int

	// OnThread runs on the executor's thread before anything else does, to set a priority or to initialize a
	// thread-bound C library. It runs again on the thread that takes over after a [runtime.Goexit].
	OnThread func()

	// Spin is the longest that an executor with nothing to do busy-waits before it sleeps. It spins for about
	// as long as spinning has lately saved, and never on one CPU. It defaults to 250 µs. If it is negative, the
	// executor never spins.
	Spin time.Duration

	// StallThreshold logs the stack of a callback that has run for this long, while it is still running. It defaults to 2 s.
	// If it is negative, nothing watches.
	StallThreshold time.Duration

	// MeasureDelay makes [Executor.Stats] report how long tasks wait. It costs two clock readings for each.
	MeasureDelay bool

	// OnPanic receives a [*promise.PanicError] for each callback that panics or calls [runtime.Goexit].
	// It runs where the callback did, and the executor then carries on. If it is nil, the error is logged.
	OnPanic func(err error)

	// Logger receives panics, stalls, failures that nobody looks at, and other trouble that no caller can be told of. It defaults to [slog.Default].
	Logger *slog.Logger

	door
}

func (c Config) withDefaults() (Config, error) {
	c.Name = cmp.Or(c.Name, "eddy")
	c.Spin = cmp.Or(c.Spin, spin.DefaultLimit)
	c.StallThreshold = cmp.Or(c.StallThreshold, defaultStallThreshold)
	c.CPUs = slices.Clone(c.CPUs)
	switch {
	case c.Unlocked && len(c.CPUs) > 0:
		return c, errors.New("executor: Config.CPUs needs a locked thread, but Config.Unlocked is set")
	case c.Unlocked && c.OnThread != nil:
		return c, errors.New("executor: Config.OnThread needs a locked thread, but Config.Unlocked is set")
	case len(c.CPUs) > 0:
		if err := thread.CheckCPUs(c.CPUs); err != nil {
			return c, fmt.Errorf("executor: Config.CPUs: %w", err)
		}
	}
	return c, setting.NotNegative("executor: Config.MaxPending", c.MaxPending)
}
