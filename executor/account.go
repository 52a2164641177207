package executor

import (
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
)

// An account is the work that an executor has begun and not finished, other than what is in its queue. A shutdown waits
// for it, and says what it had to give up. The executor's mu guards it.
type account struct {
	entries [workKinds]list.List[*workEntry] // oldest first
	counts  [workKinds]int
	holding int // entries that are not idle

	// These are only counted, since there may be millions.
	channels int            // the executor stays open while it has any
	conns    [seam.Uses]int // of those, the connections, during a shutdown; the number of uncounted ones means nothing
}

func (a *account) hasConns() bool {
	return a.conns[seam.Idle]+a.conns[seam.Expected]+a.conns[seam.Busy] > 0
}

// A workKind says what becomes of an entry when a shutdown runs out of time.
type workKind uint8

const (
	ownWork      workKind = iota // a routine, or whatever else the executor's turns finish: it is hurried, and waited for
	heldWork                     // a hold: it is cut at Aborting
	blockingWork                 // a function of Go: it is cut at Closed
	timedWork                    // a pause that something waits for: it is cut at Closed, or EndingPauses if it is idle
	stopWork                     // a stop hook that has begun: it is cut once nothing is left to run
	workKinds
)

// A workEntry is one piece of unfinished work. It is part of what it stands for.
type workEntry struct {
	node  list.Node[*workEntry]
	work  work
	since time.Duration // by [seam.Host.Elapsed]
	kind  workKind
	idle  bool // it does not hold a shutdown, which ends it in some other way
}

// A work is what an entry stands for.
type work interface {
	// describe says what it is and where it began, or nothing if it is of no account to a user. The executor is locked.
	describe() string
	// giveUp ends or hurries it, and reports whether that cut it short. No lock is held.
	giveUp() bool
}

// A label is work that cannot be hurried.
type label func() string

func (l label) describe() string { return l() }
func (label) giveUp() bool       { return false }

// unnamed is for eddy's own steps.
var unnamed = label(func() string { return "" })

func (a *account) add(w *workEntry, now time.Duration) {
	w.node.Value, w.since = w, now
	a.entries[w.kind].Push(&w.node)
	a.counts[w.kind]++
	if !w.idle {
		a.holding++
	}
}

// remove reports whether w was there.
func (a *account) remove(w *workEntry) bool {
	if !a.entries[w.kind].Remove(&w.node) {
		return false
	}
	a.counts[w.kind]--
	if !w.idle {
		a.holding--
	}
	return true
}

// setIdle is for an entry that is in the account.
func (a *account) setIdle(w *workEntry, idle bool) {
	switch {
	case idle && !w.idle:
		a.holding--
	case !idle && w.idle:
		a.holding++
	}
	w.idle = idle
}

// take removes the entries of one kind, and returns them.
func (a *account) take(kind workKind) (taken []*workEntry) {
	for node := a.entries[kind].Front(); node != nil; node = a.entries[kind].Front() {
		a.remove(node.Value)
		taken = append(taken, node.Value)
	}
	return taken
}

// open puts w in the account, unless the shutdown has reached the given stage.
func (e *Executor) open(w *workEntry, tooLate seam.Stage) bool {
	if goroutine.Cheap && e.InLoop() {
		return e.openSince(w, tooLate, e.roughNow())
	}
	return e.openSince(w, tooLate, e.seams.Host.Elapsed())
}

func (e *Executor) openSince(w *workEntry, tooLate seam.Stage, now time.Duration) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.shutdown.stage >= tooLate {
		e.rejected++
		return false
	}
	e.account.add(w, now)
	if !e.started {
		e.signalLocked()
	}
	return true
}

// settle takes w out of the account, if it is there. That is activity.
func (e *Executor) settle(w *workEntry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.settleLocked(w)
}

func (e *Executor) settleLocked(w *workEntry) {
	if e.account.remove(w) && e.State() >= ShuttingDown && (!e.InLoop() || !e.active) { // an active turn ends with a check
		e.shutdown.lastActive = e.seams.Host.Steady()
		e.signalLocked()
	}
}
