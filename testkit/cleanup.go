package testkit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// An entry is a promise, a timer or a channel that may be unfinished.
type entry struct {
	origin
	track string
	owner *life
	open  func() bool // takes the thing's lock, so the Sim's must not be held
}

// A ledger is the entries not yet known to be finished.
type ledger struct {
	entries []entry
	sweepAt int
}

func (s *Sim) keep(e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !e.echo {
		s.ledger.entries = append(s.ledger.entries, e)
	}
	s.overgrown.Store(len(s.ledger.entries) > s.ledger.sweepAt+1024)
}

// sweep drops the finished entries, so that a long run holds on to nothing, and returns the others.
func (s *Sim) sweep() []entry {
	s.mu.Lock()
	entries := s.ledger.entries
	s.ledger.entries = nil
	s.mu.Unlock()
	entries = slices.DeleteFunc(entries, func(e entry) bool { return s.hasCrashed(e.owner) || !e.open() })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger = ledger{append(slices.Clone(entries), s.ledger.entries...), 2 * len(entries)}
	s.overgrown.Store(false)
	return entries
}

// openThings lists what is unfinished, a line for each site.
func (s *Sim) openThings() string {
	entries := s.sweep()
	for _, f := range s.parked {
		entries = append(entries, entry{origin: f.origin, track: f.track})
	}
	var lines []string
	counts := map[string]int{}
	for _, e := range entries {
		line := e.on(e.track)
		if counts[line]++; counts[line] == 1 {
			lines = append(lines, line)
		}
	}
	var b strings.Builder
	for _, line := range lines {
		if b.WriteString("\n\t" + line); counts[line] > 1 {
			fmt.Fprintf(&b, " (%d of them)", counts[line])
		}
	}
	return b.String()
}

// unfinished is openThings for the end of a complaint.
func (s *Sim) unfinished() string {
	if things := s.openThings(); things != "" {
		return "\nunfinished:" + things
	}
	return ""
}

// close shuts everything down, in the fixed order, and fails the test if something has leaked. It returns what was
// open and no fault.
func (s *Sim) close() (settled string) {
	s.t.Helper()
	defer s.abandon()
	s.mu.Lock()
	s.chooser.tape.Seal()
	s.mu.Unlock()
	if s.t.Failed() {
		s.freeze()
	}

	s.resumeAll()

	var err error
	if s.cfg.Strict {
		err = s.drive(idle)
	}
	before := s.openThings()
	err = errors.Join(err, s.shutDown())
	switch after := s.openThings(); {
	case s.t.Failed() || s.t.Skipped(): // a test that was cut short leaves things undone
	case err != nil:
		s.t.Errorf("testkit: at cleanup, %v", err)
	case after != "":
		s.t.Errorf("testkit: leaked, and not even a shutdown settles it:%s", after)
	case before != "" && s.cfg.Strict:
		s.t.Errorf("testkit: still open when the test ended (Config.Strict):%s", before)
	default:
		return before
	}
	return ""
}

// graceSteps is how long executors that are never quiet get to become so. Their timeout would not come, since the
// clock does not move while they are busy.
const graceSteps = 10_000

func (s *Sim) shutDown() error {
	for done := 0; ; {
		members := s.membersFrom(done) // a shutdown may make more
		if len(members) == 0 {
			return s.drain()
		}
		done += len(members)
		var executors []*executor.Executor
		for _, m := range members {
			if !s.hasCrashed(m.life) {
				executors = append(executors, m.executor)
			}
		}
		ended := goal{what: "the executors to terminate", horizon: seam.Never, budget: graceSteps, optional: true}
		ended.reached = func() bool {
			return !slices.ContainsFunc(members, func(m *member) bool { return m.executor.State() != executor.Terminated && !s.hasCrashed(m.life) })
		}
		_ = executor.ShutdownTogether(0, executor.DefaultShutdownTimeout, executors...) // the arguments are valid
		// One that crashes meanwhile never answers the others.
		if s.drive(ended) != nil || slices.ContainsFunc(members, func(m *member) bool { return s.hasCrashed(m.life) }) {
			for _, e := range executors {
				e.ShutdownNow()
			}
		}
		ended.budget, ended.optional = 0, false
		if err := s.persist(ended); err != nil {
			return err
		}
	}
}

func (s *Sim) membersFrom(i int) []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.members[i:])
}

// drain runs the last listeners, and lets the functions return whose contexts the shutdown has canceled.
func (s *Sim) drain() error {
	err := s.persist(idle)
	for err == nil && s.outwait() {
		err = s.persist(idle)
	}
	return err
}

// persist is drive that carries on past a callback that fails the test.
func (s *Sim) persist(g goal) error {
	err := s.drive(g)
	for tries := 0; errors.Is(err, errHalted) && tries < graceSteps; tries++ {
		err = s.drive(g)
	}
	return err
}

// abandon lets go of every goroutine that it can.
func (s *Sim) abandon() {
	s.over.Store(true)
	crashed := s.unwindCrashed()
	s.stopThreads()
	_ = s.settle(crashed...) // those that waited for their contexts
	close(s.ended)
}
