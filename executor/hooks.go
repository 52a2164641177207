package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/eddy/eddy/internal/core/list"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

var errNilHook = errors.New("executor: hook is nil")

// OnShutdown adds a hook, to be queued on the executor when its shutdown begins, or now if it has begun.
// Hooks run once each, in the order added. Once the executor is [Closed], OnShutdown returns [ErrShutdown].
func (e *Executor) OnShutdown(fn func()) error {
	if fn == nil {
		return errNilHook
	}
	if !e.addHook(&hook{stage: seam.Draining, run: e.trace(seam.Task, dispatched(fn))}) {
		return ErrShutdown
	}
	return nil
}

// OnStop is defer for an executor. fn runs as a routine once a shutdown finds all quiet, in the whole group if there is
// one, or else halfway to the timeout. Connections are still open then. Its error fails [Executor.Terminated].
//
// What was made later stops first, and the shutdown waits for each before it goes on. So fn can use any actor, directory
// or batcher that was there before this call. If the timeout comes first fn still runs, but its context has ended.
//
// Any goroutine may call remove, which does nothing once fn's turn has come. Once the executor is [Closed], OnStop returns
// [ErrShutdown], with a remove that does nothing.
func (e *Executor) OnStop(fn func(context.Context) error) (remove func(), err error) {
	return e.ReserveStop(nil).OnStop(fn)
}

// A StopPlace is a place in the order of stop hooks. It is for something that needs a hook only while it has work, and
// should otherwise cost a shutdown nothing, and be left to the garbage collector.
type StopPlace struct {
	e      *Executor
	order  uint64
	status label
}

// ReserveStop returns the place that a hook would have if it were added now. While a hook waits there, [Dump] calls
// status, if there is one, on the executor, and shows the line.
func (e *Executor) ReserveStop(status func() string) StopPlace {
	return StopPlace{e: e, order: e.seams.Order.Next(), status: status}
}

// OnStop is [Executor.OnStop] at p, and may be called any number of times. If p's turn has passed, fn gets another.
func (p StopPlace) OnStop(fn func(context.Context) error) (remove func(), err error) {
	e := p.e
	switch {
	case e == nil:
		return func() {}, errors.New("executor: the StopPlace was not made by ReserveStop")
	case fn == nil:
		return func() {}, errNilHook
	}
	name := func() string { return "stop hook " + nameOf(fn) }
	if p.status != nil { // its owner names itself
		name = func() string { return "stop hook" }
	}
	h := &hook{stage: seam.Stopping, order: p.order, name: name, status: p.status}
	h.run = e.trace(seam.Task, dispatched(func() {
		e.newChore(context.Background(), nil, fn, func(err error) {
			if err != nil {
				e.noteLoss(fmt.Errorf("%s: %w", name(), err))
				e.logFailure("eddy: a stop hook failed", true, err, "hook", nameOf(fn))
			}
			e.endHook(h)
		}).start()
	}))
	return func() { e.removeHook(h) }, e.addStop(h)
}

// OnQuiet is [Executor.OnStop] for a plain callback. The shutdown waits for whatever it starts.
func (e *Executor) OnQuiet(fn func()) error {
	if fn == nil {
		return errNilHook
	}
	h := &hook{stage: seam.Stopping, order: e.seams.Order.Next(), name: func() string { return "stop hook " + nameOf(fn) }}
	h.run = e.trace(seam.Task, dispatched(func() {
		defer e.endHook(h)
		trap.Pass(fn, func(fault *promise.PanicError) { e.noteLoss(fmt.Errorf("%s: %w", h.name(), fault)) })
	}))
	return e.addStop(h)
}

func (e *Executor) addStop(h *hook) error {
	if e.State() >= Closed || !e.addHook(h) {
		return ErrShutdown
	}
	return nil
}

// A hook is something to do at a stage of a shutdown: Draining, Stopping or Terminated. The executor's mu guards it once
// it has been added.
type hook struct {
	node   list.Node[*hook]
	in     *list.List[*hook] // or nil
	run    task
	stage  seam.Stage
	status label // what a dump says of its owner, with no lock held; or nil
	inline bool  // run is called where the stage is entered, with no lock held, and not queued

	// Those of Stopping run in steps, from the highest order down. A step lasts until each of its hooks has been ended.
	patient bool // it runs only once all is quiet, or at the timeout
	late    bool // it was added once the steps had begun
	order   uint64
	name    label
	begun   *workEntry // or nil
}

// inlineHook is for eddy's own code, which never blocks or panics.
func inlineHook(stage seam.Stage, fn func()) *hook {
	return &hook{stage: stage, run: dispatched(fn), inline: true}
}

// hooks are those that have yet to run. The executor's mu guards them.
type hooks struct {
	byStage [seam.Terminated + 1]list.List[*hook] // in the order added
	lined   list.List[*hook]                      // those of Stopping that have their place, with the next in front
	putOff  list.List[*hook]                      // patient ones whose turn came when all was not quiet
}

func (hs *hooks) all() iter.Seq[*hook] {
	return func(yield func(*hook) bool) {
		for _, l := range []*list.List[*hook]{&hs.byStage[seam.Stopping], &hs.lined, &hs.putOff, &hs.byStage[seam.Terminated]} {
			for h := range l.All() {
				if !yield(h) {
					return
				}
			}
		}
	}
}

func (h *hook) joinBack(l *list.List[*hook]) {
	h.node.Value, h.in = h, l
	l.Push(&h.node)
}

func (h *hook) leave() {
	if h.in != nil {
		h.in.Remove(&h.node)
		h.in = nil
	}
}

// addHook returns false if it is too late for h. A closed executor still takes the stop hooks of its own callbacks.
func (e *Executor) addHook(h *hook) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch s := &e.shutdown; {
	case h.begun != nil:
		return true
	case h.stage == seam.Stopping && (s.stage < seam.Closed || e.InLoop()):
		if s.stage > seam.Serving && !e.hooks.haveStops() {
			e.recheckLocked()
		}
		h.late = s.stage >= seam.Stopping
	case s.stage < h.stage:
	case h.inline || s.stage >= seam.Closed:
		return false
	default:
		e.pushLocked(h.run)
		return true
	}
	h.joinBack(&e.hooks.byStage[h.stage])
	return true
}

// removeHook keeps h from running, unless its turn has come.
func (e *Executor) removeHook(h *hook) {
	e.mu.Lock()
	defer e.mu.Unlock()
	h.leave()
}

// endHook is removeHook, and lets the shutdown go on if h has begun.
func (e *Executor) endHook(h *hook) {
	e.mu.Lock()
	defer e.mu.Unlock()
	h.leave()
	if h.begun != nil {
		e.settleLocked(h.begun)
		h.begun = nil
		e.shutdown.recheck = e.shutdown.recheck || e.account.counts[stopWork] == 0
	}
}

// reorderHook gives a stop hook another place, unless the steps have begun.
func (e *Executor) reorderHook(h *hook, order uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if h.in != &e.hooks.lined {
		h.order = order
	}
}

// whenDraining calls fn as a shutdown begins, or now if one has, unless stop is called first.
func (e *Executor) whenDraining(fn func()) (stop func()) {
	h := inlineHook(seam.Draining, fn)
	if !e.addHook(h) {
		fn()
	}
	return func() { e.removeHook(h) }
}

// fireLocked queues the hooks of a stage, and returns the inline ones.
func (e *Executor) fireLocked(stage seam.Stage) (inline []task) {
	for h := range e.hooks.byStage[stage].Drain() {
		h.in = nil
		if h.inline {
			inline = append(inline, h.run)
		} else {
			e.pushLocked(h.run)
		}
	}
	return inline
}

func (hs *hooks) haveStops() bool {
	return hs.lined.Front() != nil || hs.byStage[seam.Stopping].Front() != nil
}

// recall is for the moment for which hooks were put off.
func (hs *hooks) recall() {
	for h := range hs.putOff.Drain() {
		h.joinBack(&hs.byStage[seam.Stopping])
	}
}

// lineUp puts the stop hooks that have been added ahead of those that were there.
func (hs *hooks) lineUp() {
	added := slices.Collect(hs.byStage[seam.Stopping].Drain())
	slices.SortStableFunc(added, func(a, b *hook) int { return cmp.Compare(b.order, a.order) })
	for _, h := range slices.Backward(added) {
		h.in = &hs.lined
		hs.lined.PushFront(&h.node)
	}
}

// beginStepLocked begins the next stop hooks of executors that are all locked, and reports whether those came late. With
// oldFirst, the hooks that were added since the last step wait for another. A step in haste puts off those that are patient.
func beginStepLocked(executors []*Executor, haste, oldFirst bool) (late bool) {
	oldFirst = oldFirst && slices.ContainsFunc(executors, func(e *Executor) bool { return e.hooks.lined.Front() != nil })
	var order uint64
	for _, e := range executors {
		if !oldFirst {
			e.hooks.lineUp()
		}
		for next := e.hooks.lined.Front(); haste && next != nil && next.Value.patient; next = e.hooks.lined.Front() {
			next.Value.leave()
			next.Value.joinBack(&e.hooks.putOff)
		}
		if next := e.hooks.lined.Front(); next != nil {
			order = max(order, next.Value.order)
		}
	}
	for _, e := range executors {
		for next := e.hooks.lined.Front(); next != nil && next.Value.order == order; next = e.hooks.lined.Front() {
			h := next.Value
			h.leave()
			h.begun, late = &workEntry{work: h.name, kind: stopWork}, late || h.late
			e.account.add(h.begun, e.seams.Host.Elapsed())
			e.pushLocked(h.run)
		}
	}
	return late
}
