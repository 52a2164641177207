package executor

import (
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
)

// CronConfig says what [Cron] does when a run cannot start on time. The zero value runs one job at a time, and makes
// up for whatever was missed with one run.
type CronConfig struct {
	// Name identifies the job in the log.
	Name string

	// Missed is for the times that passed while the job could not start: the machine was suspended, its clock was set
	// forward, or the run before took long.
	Missed Missed

	// Overlap is for a time that comes while a run is under way.
	Overlap Overlap

	// Since is the time of the last run, if the program has stored that. Those that have passed since then count as
	// missed, and no earlier one runs. If it is zero, the first run is the next from now.
	Since time.Time

	// Jitter delays the runs by a random time of up to this, so that schedules on one calendar do not all start together.
	// It is drawn once, so the schedule keeps its pace. The job is still given the calendar's time.
	Jitter time.Duration

	// OnNext is told when the next run is to start, jitter included: at first, and whenever that changes. The time is zero
	// once the schedule has ended. It is a plain callback on the schedule's executor.
	OnNext func(start time.Time)
}

func (c CronConfig) check() error {
	switch {
	case c.Missed < MissedRunLatest || c.Missed > MissedSkip:
		return fmt.Errorf("executor: CronConfig.Missed %d is none of the choices", c.Missed)
	case c.Overlap < OverlapWait || c.Overlap > OverlapAllow:
		return fmt.Errorf("executor: CronConfig.Overlap %d is none of the choices", c.Overlap)
	}
	return setting.NotNegative("executor: CronConfig.Jitter", c.Jitter)
}

// Missed is what to do about times that have passed with no run.
type Missed int

// The choices for [CronConfig.Missed].
const (
	// MissedRunLatest makes one run, for the latest of those times.
	MissedRunLatest Missed = iota

	// MissedRunAll makes a run for each, one after another.
	MissedRunAll

	// MissedSkip makes no run, unless the latest time was within the last minute.
	MissedSkip
)

// Overlap is what to do about a time that comes while a run is under way.
type Overlap int

// The choices for [CronConfig.Overlap].
const (
	// OverlapWait starts the job once that run has ended.
	OverlapWait Overlap = iota

	// OverlapSkip leaves the time out, with a warning in the log.
	OverlapSkip

	// OverlapAllow starts the job beside that run.
	OverlapAllow
)
