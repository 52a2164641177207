package executor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file is what a shutdown says of the work that it cut short: the report, the error and the log.

// maxNamed bounds the things that one message names.
const maxNamed = 20

// A census counts pieces of work by their descriptions.
type census struct {
	counts map[string]int
	oldest time.Duration // when the first of them began
}

func (c *census) add(what string, since time.Duration) {
	if what == "" {
		return
	}
	if c.counts == nil {
		c.counts, c.oldest = map[string]int{}, since
	}
	c.counts[what]++
	c.oldest = min(c.oldest, since)
}

func (c *census) clone() census { return census{maps.Clone(c.counts), c.oldest} }

// mostFrequent returns a line for each of those.
func mostFrequent(counts map[string]int) []string {
	lines := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, what := range lines {
		lines[i] = fmt.Sprintf("%d × %s", counts[what], what)
	}
	return bound(lines)
}

func bound(lines []string) []string {
	if more := len(lines) - maxNamed; more > 0 {
		return append(lines[:maxNamed], fmt.Sprintf("and %d more lines", more))
	}
	return lines
}

func (c *census) lines(now time.Duration) []string {
	lines := mostFrequent(c.counts)
	if len(lines) > 0 {
		lines = append(lines, fmt.Sprintf("the oldest began %v ago", (now-c.oldest).Round(time.Millisecond)))
	}
	return lines
}

// nameOf returns the name of a function.
func nameOf[F any](fn F) string { return runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name() }

// noteCutLocked counts work that the shutdown has given up on.
func (e *Executor) noteCutLocked(w *workEntry, what string) {
	e.shutdown.cut.add(what, w.since)
	if what != "" && w.kind != timedWork { // that is one of the CanceledTimers
		e.shutdown.report.Abandoned++
	}
}

// giveUpOn ends work that has been taken from the account.
func (e *Executor) giveUpOn(taken []*workEntry) {
	for _, w := range taken {
		if w.work.giveUp() {
			e.mu.Lock()
			e.noteCutLocked(w, w.work.describe())
			e.mu.Unlock()
		}
	}
}

// cutLocked counts the work of a kind, which is left to end as it may.
func (e *Executor) cutLocked(kind workKind) {
	for _, w := range e.account.take(kind) {
		switch what := w.work.describe(); kind {
		case stopWork:
			e.noteLossLocked(fmt.Errorf("%s has not run: %w", what, ErrShutdown))
		default:
			e.noteCutLocked(w, what)
		}
	}
}

// noteLoss fails the shutdown, if there is one, with the error of a stop hook or a flush.
func (e *Executor) noteLoss(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLossLocked(err)
}

func (e *Executor) noteLossLocked(err error) {
	switch s := &e.shutdown; {
	case e.State() < ShuttingDown:
	case len(s.losses) < maxNamed:
		s.losses = append(s.losses, err)
	default:
		s.moreLosses++
	}
}

// outcomeLocked returns the error for a shutdown that has cut this much, and the work that it names.
func (e *Executor) outcomeLocked(report Report, cut census, values int) (lines []string, err error) {
	s := &e.shutdown
	lines = cut.lines(e.seams.Host.Elapsed())
	if report.AbortedChannels > 0 {
		lines = append(lines, fmt.Sprintf("%d × channel that had not closed cleanly", report.AbortedChannels))
	}
	if report.Dropped > 0 {
		lines = append(lines, fmt.Sprintf("%d × task that had not started", report.Dropped))
	}
	if values > 0 {
		lines = append(lines, fmt.Sprintf("%d × value that nobody took from a queue", values))
	}
	lost := errors.Join(s.losses...)
	if s.moreLosses > 0 {
		lost = fmt.Errorf("%w\nand %d more", lost, s.moreLosses)
	}
	what := lines
	switch {
	case s.keptByOthers:
		what = append([]string{"the executors that it shut down with were not quiet in time"}, lines...)
	case report.TimedOut:
		what = append([]string{"it was not quiet in time"}, lines...)
	}
	switch {
	case lost == nil && (!s.graceful || len(what) == 0):
		return lines, nil
	case !s.graceful:
		return lines, fmt.Errorf("executor: on %q: %w", e.cfg.Name, lost)
	case lost == nil:
		return lines, fmt.Errorf("%w on %q: %s", ErrCutShort, e.cfg.Name, strings.Join(what, "; "))
	}
	return lines, fmt.Errorf("%w on %q: %s%w", ErrCutShort, e.cfg.Name, strings.Join(append(what, ""), "; "), lost)
}

// unfinished returns the error for a shutdown that ended now.
func (e *Executor) unfinished() error {
	_, err := e.outstanding()
	return err
}

func (e *Executor) outstanding() (lines []string, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	report, cut := e.shutdown.report, cmp.Or(e.shutdown.cutting, &e.shutdown.cut).clone()
	for kind := range workKinds {
		for w := range e.account.entries[kind].All() {
			if !w.idle || kind == timedWork {
				cut.add(w.work.describe(), w.since)
			}
		}
	}
	report.AbortedChannels, report.Dropped = e.account.channels, e.pendingLocked()+int(e.meters.dropped.Load())
	report.TimedOut = report.TimedOut || !e.idleLocked() || e.hooks.haveStops()
	return e.outcomeLocked(report, cut, int(e.queued.Load()))
}

// slowAfter is when a shutdown that has no timeout logs what holds it.
const slowAfter = 10 * time.Second

func (e *Executor) watchForSlowLocked() {
	if e.shutdown.stage > seam.Serving || e.seams.Tracer != nil {
		return
	}
	e.shutdown.stopSlowWatch = e.seams.Host.AfterFunc(slowAfter, func() {
		if lines, _ := e.outstanding(); len(lines) > 0 && e.State() == ShuttingDown {
			e.Logger().Warn("eddy: the shutdown is still waiting", "after", slowAfter, "for", strings.Join(lines, "; "))
		}
	})
}

// stuckAfter is how long after a shutdown's timeout an executor that is still at work has its stack logged.
const stuckAfter = time.Second

// watchForStuckLocked is for an executor that is in a turn at its timeout. If a callback never returns, as when a
// routine waits while it holds a lock that another wants, no report would ever say so.
func (e *Executor) watchForStuckLocked() {
	if !e.working.Load() || e.seams.Tracer != nil { // in a simulation no time passes within a callback
		return
	}
	request := new(goroutine.Request)
	var check func()
	check = func() {
		request.Number = e.number.Load()
		stack, wait := request.Poll()
		e.mu.Lock()
		stuck := e.shutdown.stage < seam.Terminated
		if stuck && wait > 0 {
			e.shutdown.stopStuckWatch = e.seams.Host.AfterFunc(wait, check)
		}
		e.mu.Unlock()
		if stuck && wait == 0 {
			e.Logger().Warn("eddy: the shutdown timed out, and a callback is still running", "stack", string(stack))
		}
	}
	e.shutdown.stopStuckWatch = e.seams.Host.AfterFunc(stuckAfter, check)
}
