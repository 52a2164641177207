package testkit

import (
	"errors"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// close shuts everything down, in the fixed order, and fails the test if something has leaked. It returns what was
// open and no fault.
func (s *Sim) close() (settled string) {
	s.t.Helper()
	if s.bubble != nil {
		defer s.bubble.takeOver()()
	}
	s.reveal()
	return s.finish()
}

// finish is close for whoever is driving.
func (s *Sim) finish() (settled string) {
	s.t.Helper()
	if s.over.Load() {
		return ""
	}
	if s.veil != nil {
		s.veil.test.release()
	}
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
		err = s.run(idle)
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

// shutDown returns what the shutdown has shown to be wrong.
func (s *Sim) shutDown() (faults error) {
	for done := 0; ; {
		members := s.membersFrom(done) // a shutdown may make more
		if len(members) == 0 {
			return errors.Join(faults, s.drain())
		}
		done += len(members)
		for _, batch := range s.serversLast(members) {
			found, err := s.shutDownTogether(batch)
			if faults = errors.Join(faults, found); err != nil {
				return err
			}
		}
	}
}

// serversLast keeps the hosts that listen until the stop hooks of others have run, which may have to dial them.
func (s *Sim) serversLast(members []*member) [][]*member {
	stopping := map[*life]bool{}
	for _, m := range members {
		if !s.hasCrashed(m.life) && m.core.Holding().StopHooks {
			stopping[m.life] = true
		}
	}
	var first, last []*member
	for _, m := range members {
		switch {
		case s.hasCrashed(m.life):
		case len(stopping) > 0 && !stopping[m.life] && m.life.listens.Load():
			last = append(last, m)
		default:
			first = append(first, m)
		}
	}
	return slices.DeleteFunc([][]*member{first, last}, func(batch []*member) bool { return len(batch) == 0 })
}

func (s *Sim) shutDownTogether(members []*member) (found, err error) {
	var executors []*executor.Executor
	for _, m := range members {
		executors = append(executors, m.executor)
	}
	left := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.executor.State() == executor.Terminated })
	judged, began := slices.Clone(left), s.elapsed()
	ended := goal{what: "the executors to terminate", budget: graceSteps, optional: true}
	ended.reached = func() bool {
		for len(left) > 0 && (left[0].executor.State() == executor.Terminated || s.hasCrashed(left[0].life)) {
			left = left[1:]
		}
		return len(left) == 0
	}
	_ = executor.ShutdownTogether(0, executor.DefaultShutdownTimeout, executors...) // the arguments are valid
	ended.horizon = seam.After(began, executor.DefaultShutdownTimeout) - 1
	err = s.run(ended)
	if err == nil && !ended.reached() {
		found = s.findStuck(judged, began)
	}
	if ended.horizon = seam.Never; err == nil {
		err = s.run(ended)
	}
	// One that crashes meanwhile never answers the others.
	graceful := err == nil && !slices.ContainsFunc(members, func(m *member) bool { return s.hasCrashed(m.life) })
	if !graceful {
		for _, e := range executors {
			e.ShutdownNow()
		}
	}
	ended.budget, ended.optional = 0, false
	if err = s.persist(ended); graceful {
		found = errors.Join(found, s.findLost(judged))
	}
	return found, err
}

func (s *Sim) membersFrom(i int) []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.members[i:])
}

// drain runs the last listeners, and lets the functions return whose contexts the shutdown has canceled.
func (s *Sim) drain() error {
	err := s.persist(idle)
	if err == nil && s.bubble != nil {
		returned := func() bool { return !s.functions.anyParked() }
		err = s.persist(goal{what: "the functions to return", reached: returned, horizon: s.elapsed() + longestStep, optional: true})
	}
	for err == nil && s.outwait() {
		err = s.persist(idle)
	}
	return err
}

// persist is run that carries on past a callback that fails the test.
func (s *Sim) persist(g goal) error {
	err := s.run(g)
	for tries := 0; errors.Is(err, errHalted) && tries < graceSteps; tries++ {
		err = s.run(g)
	}
	return err
}

// abandon lets go of every goroutine that it can.
func (s *Sim) abandon() {
	s.over.Store(true)
	s.endHosts()
	crashed := s.unwindCrashed()
	s.stopThreads()
	_ = s.settle(crashed, false) // those that waited for their contexts
	close(s.ended)
	if s.bubble != nil {
		time.Sleep(time.Minute) // for the goroutines' last timeouts, since time stops when the bubble's test ends
	}
	if s.veil != nil {
		close(s.veil.lifted)
	}
}
