package executor

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A coordinator takes some executors through the stages of a shutdown together. It belongs to none of their
// goroutines: it checks at the end of their turns, and on a timer of its own. So a timeout holds even for an executor
// that is stuck in a task, and one that never started needs no thread to wait out its quiet period.
type coordinator struct {
	members []*Executor // by rank
	clock   seam.Host

	// Guarded by mu.
	mu          sync.Mutex
	periods     []quietPeriod // the first to pass counts
	deadline    time.Time     // zero if there is no time limit
	halfway     time.Time     // to the deadline
	dismissAt   time.Time     // halfway to the deadline, or to DefaultShutdownTimeout if there is none
	reached     status        // as last found
	done        bool          // every member is closed
	beforeStops time.Time     // the last activity before the stop hooks began
	afterStops  time.Time     // when they had all finished; zero while any is left
	wasQuiet    bool          // the quiet period has passed, now or earlier
	lateStep    bool          // the last step was of stop hooks that came late
	blocker     int           // the member that was last found to hold up the next stage
	notBefore   time.Time     // when a quiet period was last expected to pass
	timerAt     time.Time
	stopTimer   func() bool // nil if no timer is set
}

// A quietPeriod is what one call to shut down asked for.
type quietPeriod struct {
	since  time.Time
	length time.Duration
}

// coordinatorOf returns the coordinator of exactly these executors, making it if they have none.
func coordinatorOf(executors []*Executor) *coordinator {
	byRank := func(a, b *Executor) int { return cmp.Compare(a.rank, b.rank) }
	members := slices.Compact(slices.SortedFunc(slices.Values(executors), byRank))
	first := members[0]
	first.mu.Lock()
	defer first.mu.Unlock()
	for _, c := range first.shutdown.coordinators {
		if slices.Equal(c.members, members) {
			return c
		}
	}
	return &coordinator{members: members, clock: first.seams.Host}
}

// begin starts the shutdown, or shortens it.
func (c *coordinator) begin(quiet, timeout time.Duration) {
	c.mu.Lock()
	now := c.clock.Steady()
	if deadline := now.Add(timeout); timeout != seam.Never && c.beforeDeadline(deadline) {
		if halfway := now.Add(timeout / 2); c.deadline.IsZero() || halfway.Before(c.halfway) {
			c.halfway = halfway
		}
		c.deadline = deadline
	}
	if at := now.Add(finite(timeout) / 2); c.dismissAt.IsZero() || timeout != seam.Never && at.Before(c.dismissAt) {
		c.dismissAt = at
	}
	if len(c.periods) == 0 || quiet < c.periods[len(c.periods)-1].length { // or else it cannot pass sooner
		c.periods = append(c.periods, quietPeriod{now, quiet})
	}
	c.notBefore = time.Time{}
	for _, e := range c.members {
		e.mu.Lock()
		if !slices.Contains(e.shutdown.coordinators, c) { // even if e is closed: c waits for its last tasks
			e.shutdown.coordinators = append(e.shutdown.coordinators, c)
		}
		e.shutdown.graceful = e.shutdown.graceful || e.shutdown.stage == seam.Serving && timeout > 0
		e.limitPausesLocked(timeout)
		if timeout == seam.Never {
			e.watchForSlowLocked()
		}
		rest := e.enterLocked(seam.Draining)
		e.mu.Unlock()
		if rest != nil {
			rest()
		}
	}
	c.mu.Unlock()
	c.check()
}

func (c *coordinator) beforeDeadline(t time.Time) bool {
	return c.deadline.IsZero() || t.Before(c.deadline)
}

// quietAt returns when the first quiet period passes if nothing runs after lastActive.
func (c *coordinator) quietAt(lastActive time.Time) (at time.Time) {
	for i, p := range c.periods {
		if end := later(p.since, lastActive).Add(p.length); i == 0 || end.Before(at) {
			at = end
		}
	}
	return at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// checkFor is check for the end of a turn of e. To look at all the members after each turn of each would make a
// group's shutdown quadratic, so unless it has to be sure it first looks for a reason why nothing can change.
func (c *coordinator) checkFor(e *Executor, sure bool) {
	c.mu.Lock()
	switch now := c.clock.Steady(); {
	case c.done:
	case c.reached.timedOut: // from now on each member closes by itself
		e.mu.Lock()
		rest := e.enterLocked(e.nextStageLocked(status{timedOut: true}))
		e.mu.Unlock()
		if rest != nil {
			defer rest()
		}
	case !sure && c.beforeDeadline(now) && (c.stopTimer != nil && now.Before(c.notBefore) || c.findBlockerLocked()):
	default:
		defer c.check()
	}
	c.mu.Unlock()
}

// findBlockerLocked reports whether some member holds up the next stage, and so is going to check again. It starts
// with the last that did, so members that finish one after another cost one look each.
func (c *coordinator) findBlockerLocked() bool {
	for range c.members {
		e := c.members[c.blocker]
		e.mu.Lock()
		blocks := !e.idleLocked() || c.reached.quiet && e.account.channels > 0 || isExpecting(e)
		e.mu.Unlock()
		if blocks {
			return true
		}
		c.blocker = (c.blocker + 1) % len(c.members)
	}
	return false
}

// check moves the members on to the stages that they are due for, all at one instant.
func (c *coordinator) check() {
	c.mu.Lock()
	for _, e := range c.members {
		e.mu.Lock()
	}
	next := c.updateStatusLocked()
	var rests []func()
	c.done = true
	for _, e := range c.members {
		if c.reached.dismiss && e.shutdown.ioStage < seam.Dismissing {
			e.announceLocked(seam.Dismissing)
		}
		for stage := e.nextStageLocked(c.reached); stage > e.shutdown.stage; stage = e.nextStageLocked(c.reached) {
			if rest := e.enterLocked(stage); rest != nil {
				rests = append(rests, rest)
			}
		}
		c.done = c.done && e.shutdown.stage >= seam.Closed
	}
	for _, e := range c.members {
		e.mu.Unlock()
	}
	if c.done {
		next = time.Time{}
	}
	c.setTimerLocked(next)
	c.mu.Unlock()
	for _, rest := range rests {
		rest()
	}
}

// updateStatusLocked needs the members' locks too. It returns the time of the first check that no member's turn will
// bring about, or zero if there is none.
func (c *coordinator) updateStatusLocked() (next time.Time) {
	now, all := c.clock.Steady(), &c.reached
	all.idle, all.channels, all.timedOut = true, 0, !c.beforeDeadline(now)
	var lastActive time.Time
	for _, e := range c.members {
		all.idle = all.idle && e.idleLocked() && (all.timedOut || !isExpecting(e))
		all.channels += e.account.channels
		lastActive = later(lastActive, e.shutdown.lastActive)
	}
	quietAt := c.quietAt(lastActive)
	c.stopLocked(now, lastActive, all.idle && (all.quiet || !now.Before(quietAt)))
	if all.timedOut && !c.afterStops.IsZero() && !lastActive.After(c.afterStops) { // only the hooks have kept it from being quiet
		quietAt = c.quietAt(c.beforeStops)
	}
	all.quiet = all.quiet || all.idle && !now.Before(quietAt)
	next = c.deadline
	if hurryAt := c.hurryAtLocked(); now.Before(hurryAt) && c.any(hasStops) {
		next = hurryAt
	}
	if c.any(hasConns) {
		all.dismiss = !now.Before(c.dismissAt)
		if !all.dismiss && (next.IsZero() || c.dismissAt.Before(next)) {
			next = c.dismissAt
		}
	}
	switch {
	case all.timedOut:
		return time.Time{}
	case all.idle && !all.quiet && now.Before(quietAt) && (next.IsZero() || quietAt.Before(next)):
		c.notBefore = quietAt
		return quietAt
	}
	return next
}

func (c *coordinator) any(is func(*Executor) bool) bool { return slices.ContainsFunc(c.members, is) }

func hasStops(e *Executor) bool    { return e.hooks.haveStops() }
func isStopping(e *Executor) bool  { return e.account.counts[stopWork] > 0 }
func hasConns(e *Executor) bool    { return e.account.hasConns() }
func isExpecting(e *Executor) bool { return e.account.conns[seam.Expected] > 0 }
func hasPauses(e *Executor) bool {
	return e.account.counts[timedWork] > 0 && e.shutdown.stage < seam.EndingPauses
}

// maxLastRequests bounds how long the stop hooks wait, past halfway, for the connections that are being drained.
const maxLastRequests = 2 * time.Second

// hurryAtLocked returns when the stop hooks run though all is not quiet, or zero if there is no time limit. The requests
// under way may need what the hooks stop, and so get a share of the time first.
func (c *coordinator) hurryAtLocked() time.Time {
	if c.deadline.IsZero() || c.reached.stopping || !c.any(hasConns) {
		return c.halfway
	}
	return c.halfway.Add(min(c.deadline.Sub(c.halfway)/4, maxLastRequests))
}

// stopLocked sees to what comes between quiet and closing. While any of that is left, the members are not idle.
//
// A step of stop hooks follows the last once all is idle. Past halfway it follows at once, and then the hooks that keep
// being added take turns with the old ones, which they would otherwise starve.
func (c *coordinator) stopLocked(now, lastActive time.Time, quiet bool) {
	all := &c.reached
	hurry := !c.deadline.IsZero() && !now.Before(c.hurryAtLocked())
	if quiet {
		c.wasQuiet = true
		for _, e := range c.members {
			e.hooks.recall()
		}
	}
	all.paused = quiet && !all.timedOut && c.any(hasPauses)
	switch {
	case all.paused:
	case !c.any(hasStops):
		if all.stopping && all.idle {
			all.stopping, c.afterStops = false, now
		}
		return
	case quiet || all.stopping && all.idle || hurry && !c.any(isStopping):
		if !all.stopping {
			c.beforeStops, c.afterStops = lastActive, time.Time{}
		}
		if all.idle && !c.deadline.IsZero() { // what this step starts has half of the time that is left
			c.halfway = now.Add(c.deadline.Sub(now) / 2)
		}
		c.lateStep = beginStepLocked(c.members, !c.wasQuiet || !all.idle, hurry && !all.idle && c.lateStep)
		if !c.any(isStopping) { // all were put off
			c.stopLocked(now, lastActive, false)
			return
		}
		all.stopping = true
	default:
		return
	}
	all.idle = false
}

// setTimerLocked makes sure of a check no later than at. One that comes too early only sets the timer again.
func (c *coordinator) setTimerLocked(at time.Time) {
	if c.stopTimer != nil && (at.IsZero() || at.Before(c.timerAt)) {
		c.stopTimer()
		c.stopTimer = nil
	}
	if c.stopTimer != nil || at.IsZero() {
		return
	}
	c.timerAt = at
	c.stopTimer = c.clock.AfterFunc(at.Sub(c.clock.Steady()), func() {
		c.mu.Lock()
		c.setTimerLocked(time.Time{})
		c.notBefore = time.Time{}
		c.mu.Unlock()
		c.check()
	})
}
