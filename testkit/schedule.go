package testkit

import (
	"container/heap"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// An activity is something that can take the next step: an executor's thread, a delivery, a function, an alarm.
// It is ready, or has an alarm set, or neither. The Sim's mu guards all but run.
type activity struct {
	run   func() error
	owner *life // or nil if no crash or pause concerns it

	ready    bool
	held     bool // it would be ready, but its host is paused or has crashed
	slot     int  // its index among the alarms plus one, or zero
	at       time.Duration
	setAt    time.Duration
	order    uint64
	priority float64 // zero until the Priority strategy first sees it
}

// alarms is a heap of activities, by time and then by the order in which they were set.
type alarms struct {
	heap []*activity
	set  uint64
}

func (h *alarms) Len() int { return len(h.heap) }

func (h *alarms) Less(i, j int) bool {
	a, b := h.heap[i], h.heap[j]
	return a.at < b.at || a.at == b.at && a.order < b.order
}

func (h *alarms) Swap(i, j int) {
	h.heap[i], h.heap[j] = h.heap[j], h.heap[i]
	h.heap[i].slot, h.heap[j].slot = i+1, j+1
}

func (h *alarms) Push(x any) {
	h.heap = append(h.heap, x.(*activity))
	h.heap[len(h.heap)-1].slot = len(h.heap)
}

func (h *alarms) Pop() any {
	last := len(h.heap) - 1
	h.heap[last].slot = 0
	h.heap[last], h.heap = nil, h.heap[:last]
	return nil
}

func (h *alarms) next() time.Duration {
	if len(h.heap) == 0 {
		return seam.Never
	}
	return h.heap[0].at
}

// wake makes a ready once d has passed, unless it is ready already.
func (s *Sim) wake(a *activity, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stirBubble()
	switch at := seam.After(s.elapsed(), d); {
	case d <= 0:
		s.enqueueLocked(a)
	case !a.ready && !a.held && at != seam.Never:
		s.alarms.set++
		a.at, a.setAt, a.order = at, s.elapsed(), s.alarms.set
		heap.Push(&s.alarms, a)
	}
}

func (s *Sim) enqueueLocked(a *activity) {
	if a.slot > 0 {
		heap.Remove(&s.alarms, a.slot-1)
	}
	switch l := a.owner; {
	case a.ready || a.held:
	case l != nil && (l.paused || l.crashed):
		a.held, l.held = true, append(l.held, a)
	default:
		a.ready = true
		s.ready = append(s.ready, a)
	}
}

// withdrawLocked reports whether a was still going to run.
func (s *Sim) withdrawLocked(a *activity) bool {
	switch {
	case a.slot > 0:
		heap.Remove(&s.alarms, a.slot-1)
	case a.ready:
		s.take(slices.Index(s.ready, a))
	case a.held:
		a.held, a.owner.held = false, slices.DeleteFunc(a.owner.held, func(other *activity) bool { return other == a })
	default:
		return false
	}
	return true
}

// manyReady is from where it pays to give up the front of the list, and not to move the rest.
const manyReady = 64

func (s *Sim) take(i int) *activity {
	a := s.ready[i]
	a.ready = false
	if i == 0 && len(s.ready) > manyReady {
		s.ready[0], s.ready = nil, s.ready[1:]
	} else {
		s.ready = slices.Delete(s.ready, i, i+1)
	}
	return a
}

// once returns an activity that calls fn on the driver's goroutine.
func once(owner *life, fn func()) *activity {
	return &activity{owner: owner, run: func() error {
		fn()
		return nil
	}}
}

// after makes fn a step once d has passed.
func (s *Sim) after(owner *life, d time.Duration, fn func()) (stop func() bool) {
	a := once(owner, fn)
	s.wake(a, d)
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.withdrawLocked(a)
	}
}

// notice takes in what has happened outside the simulation's own books, and reports whether anything is ready.
func (s *Sim) notice() (runnable bool, err error) {
	runnable = s.noticeContexts()
	if s.functions.anyParked() {
		err = s.noticeFunctions(!runnable)
		runnable = s.noticeContexts()
	}
	if !runnable {
		s.slipped = 0
	}
	return runnable, err
}

// pick returns the activity that takes the next step, or nil if another goroutine has just withdrawn the last.
func (s *Sim) pick(g goal) *activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cfg.TimeSlip > 0 {
		s.slipLocked(g)
	}
	if len(s.ready) == 0 {
		return nil
	}
	a := s.take(s.chooser.next(s.ready))
	s.current, s.journal.current, s.journal.cause = a.owner, 0, ""
	return a
}

// slipLocked may move the clock to the next deadline although there is work to do.
func (s *Sim) slipLocked(g goal) {
	now, next := s.elapsed(), s.alarms.next()
	for _, m := range s.members { // one that is awake has no alarm
		if at := m.core.Deadline(); at > now && !m.life.crashed {
			next = min(next, at)
		}
	}
	tooFar := next == seam.Never || next-now > s.cfg.TimeSlip-s.slipped || g.advancing && next > g.horizon
	if left := s.cfg.TimeSlip - s.slipped; tooFar && s.bubble != nil && left > 0 && (!g.advancing || now+left <= g.horizon) {
		next, tooFar = now+left, false // a timer of package time may be due by then
	}
	if !tooFar && s.chooser.slips() {
		s.slipped += next - now
		if s.bubble != nil {
			s.mu.Unlock()
			time.Sleep(next - now)
			s.bubble.rest()
			s.mu.Lock()
		}
		s.moveTo(next)
		s.recordLocked("clock", "moves on while work is pending", origin{})
	}
}

// jump moves the clock to the next alarm, and reports whether there was one by the horizon.
func (s *Sim) jump(g goal) bool {
	if s.bubble != nil {
		return s.bubble.sleep(g)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.alarms.next()
	if next == seam.Never || next > g.horizon {
		return false
	}
	s.moveTo(next)
	return true
}

func (s *Sim) moveTo(at time.Duration) {
	s.now.Store(int64(at))
	for s.alarms.next() <= at {
		s.enqueueLocked(s.alarms.heap[0])
	}
}
