package executor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// This file is what the log says when a shutdown times out.

// noteAbandoned counts something that the shutdown has given up on.
func (e *Executor) noteAbandoned(what string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteAbandonedLocked(what)
}

func (e *Executor) noteAbandonedLocked(what string) {
	s := &e.shutdown
	if s.report.Abandoned++; s.abandoned == nil {
		s.abandoned = map[string]int{}
	}
	s.abandoned[what]++
}

// maxLogged bounds the lines that one message names.
const maxLogged = 20

// logTimeout says what was holding a terminated executor at its timeout, the most frequent first.
func (e *Executor) logTimeout(report Report, abandoned map[string]int) {
	lines := slices.SortedFunc(maps.Keys(abandoned), func(a, b string) int {
		return cmp.Or(abandoned[b]-abandoned[a], strings.Compare(a, b))
	})
	for i, what := range lines {
		lines[i] = fmt.Sprintf("%d × %s", abandoned[what], what)
	}
	if more := len(lines) - maxLogged; more > 0 {
		lines = append(lines[:maxLogged], fmt.Sprintf("and %d more lines", more))
	}
	if report.AbortedChannels > 0 {
		lines = append(lines, fmt.Sprintf("%d × open channel", report.AbortedChannels))
	}
	if len(lines) > 0 {
		e.Logger().Warn("eddy: the shutdown timed out", "holding", strings.Join(lines, "; "))
	}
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
