package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

const (
	// dumpPatience is how long Dump waits for the executors to describe themselves.
	dumpPatience = 750 * time.Millisecond
	// maxPictured bounds the routines with which Dump stops the world for the stack of an executor that does not answer.
	maxPictured = 50_000
)

// Dump writes what the executors of s are doing and waiting for: routines by the line at which they wait, holds, functions of
// [Go], queues and semaphores with waiters, the deepest and oldest mailboxes, batchers, and a loop's busy connections. Each list
// has at most 20 lines. The text is for people, and its form may change.
//
// It waits for less than a second, suspending a routine or blocking a goroutine. Of an executor that has not answered by then
// it gives the stack, and what can be told from outside. That stops the world. Other callbacks cannot wait, and so get that
// view of them all.
func Dump(w io.Writer, s Service) error {
	executors, err := membersOf(s)
	if err != nil {
		return err
	}
	if w == nil {
		return errors.New("executor: the writer is nil")
	}
	answers := map[*Executor]*promise.Future[*page]{}
	executors = slices.DeleteFunc(slices.Clone(executors), func(e *Executor) bool {
		_, twice := answers[e]
		if !twice {
			answers[e] = e.askForPage()
		}
		return twice
	})
	ctx, cancel := executors[0].seams.Host.WithTimeout(context.Background(), dumpPatience)
	defer cancel()
	for _, e := range executors {
		_, _ = answers[e].Await(ctx) // the next loop finds out
	}
	var text strings.Builder
	var picture *goroutine.Picture
	for _, e := range executors {
		answers[e].Cancel()
		p, err := answers[e].Result()
		if err != nil {
			if picture == nil && e.routines.count.Load() <= maxPictured {
				picture = new(goroutine.TakePicture())
			}
			p = e.pageFromOutside(picture)
		}
		stats := e.Stats()
		fmt.Fprintf(&text, "executor %s: %v; %d tasks queued, %d routines, %d timers\n", quote(e.cfg.Name), e.State(), stats.Pending, stats.Routines, stats.Timers)
		text.WriteString(p.String())
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func (e *Executor) askForPage() *promise.Future[*page] {
	if state := e.State(); state == NotStarted || state == Terminated {
		return promise.Resolved(nil, new(page))
	}
	p := promise.New[*page](nil)
	e.Dispatch(func() {
		if e.InLoop() && !p.Future().IsDone() {
			p.Resolve(e.pageFromInside())
		} else {
			p.Resolve(new(page))
		}
	})
	return p.Future()
}

func (e *Executor) pageFromInside() *page {
	p, now := new(page), e.seams.Host.Elapsed()
	var routines []*routine
	e.mu.Lock()
	for w := range e.account.entries[ownWork].All() {
		if r, ok := w.work.(*routine); ok {
			routines = append(routines, r)
		}
	}
	e.mu.Unlock()
	p.addWaits(routines, now)
	p.addMailboxes(routines, now)
	e.addAccount(p, now)
	p.add("waiting", append(linesOf(routines), e.statuses()...))
	if io := e.seams.IO; io != nil {
		p.add("connections", io.Describe(maxNamed))
	}
	return p
}

// pageFromOutside has no stack if picture is nil.
func (e *Executor) pageFromOutside(picture *goroutine.Picture) *page {
	p := new(page)
	if picture == nil {
		p.add("no answer", []string{"it is stuck or far behind, and has too many routines for a stack to be taken in time"})
	} else {
		stack, suspended := picture.Of(e.number.Load())
		p.add("no answer; it is stuck or far behind, in", strings.Split(strings.TrimSpace(string(stack)), "\n"))
		if len(suspended) > 0 && goroutine.WaitsForLock(stack) {
			p.add("advice", []string{lockAdvice})
		}
		p.add("routines", mostFrequent(suspended))
	}
	e.addAccount(p, e.seams.Host.Elapsed())
	return p
}

// addAccount adds all but the routines.
func (e *Executor) addAccount(p *page, now time.Duration) {
	for _, part := range []struct {
		title string
		kind  workKind
	}{{"holds", heldWork}, {"functions", blockingWork}, {"stop hooks", stopWork}} {
		var found ages[string]
		e.mu.Lock()
		for w := range sampled(e.account.entries[part.kind].All(), e.account.counts[part.kind], &found.stride) {
			if what := w.work.describe(); what != "" {
				found.add(what, now-w.since)
			}
		}
		e.mu.Unlock()
		p.add(part.title, found.lines(func(what string) string { return what }))
	}
}

// statuses asks the hooks that have one.
func (e *Executor) statuses() []string {
	var asks []label
	e.mu.Lock()
	for h := range e.hooks.all() {
		if h.status != nil {
			asks = append(asks, h.status)
		}
	}
	e.mu.Unlock()
	counts := map[string]int{}
	for _, ask := range asks {
		if status := ask(); status != "" {
			counts[status]++
		}
	}
	return mostFrequent(counts)
}
