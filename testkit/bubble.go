package testkit

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
)

// A bubble is how a simulation steps inside a testing/synctest bubble, whose clock is then its own. Between two steps it waits
// until all other goroutines are at rest, and to move the clock it sleeps.
//
// If the test blocks outside a call that steps, as in time.Sleep or on a Host's connection, a stand-in steps until the next such call.
type bubble struct {
	sim     *Sim
	number  int // by which stack traces know it
	nap     *time.Timer
	blocked *time.Timer   // fires if time passes while nobody steps
	token   chan struct{} // is full while somebody does
	wanted  atomic.Bool   // by the test
	held    bool          // by the test, whose own this is
	beats   atomic.Uint64 // grows while the simulation is not stuck

	// The driver's own.
	quietSince time.Duration
	overdue    *time.Timer // fires if a step, or a test that was given up, lets time pass and pass; or nil
	diary      *os.File    // has the tape so far; or nil
	text       []byte

	// Guarded by the Sim's mu.
	asking []*port
	ports  int
}

// inBubble uses the fact that only there has the time no monotonic reading.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal ignores that reading
}

func newBubble(s *Sim) *bubble {
	return &bubble{sim: s, nap: time.NewTimer(seam.Never / 2), blocked: time.NewTimer(1), token: make(chan struct{}, 1)}
}

// takeOver makes the test the driver until it calls giveBack. Under a veil it must not learn from the stand-in.
func (b *bubble) takeOver() (giveBack func()) {
	if b.held {
		return func() {}
	}
	defer b.sim.hushed()()
	b.wanted.Store(true)
	b.sim.stir()
	b.token <- struct{}{}
	b.wanted.Store(false)
	b.blocked.Stop()
	b.held = true
	return func() {
		if v := b.sim.veil; v != nil {
			v.all.release()
		}
		defer b.sim.hushed()()
		b.held = false
		b.blocked.Reset(1)
		<-b.token
	}
}

func (b *bubble) standIn() {
	s := b.sim
	for {
		select {
		case <-b.blocked.C:
		case <-s.ended:
			return
		}
		b.token <- struct{}{}
		if s.veil != nil {
			s.veil.all.acquire()
		}
		err := s.run(goal{what: "the test's own call to return", reached: b.wanted.Load, horizon: seam.Never})
		if err != nil && !s.over.Load() {
			if !errors.Is(err, errHalted) {
				s.t.Errorf("testkit: the test is at %s, %v", goroutine.CallsOf(goroutine.Stack(s.testNumber.Load())), err)
			}
			s.finish()
			b.expect(true)
		}
		if s.veil != nil {
			s.veil.all.release()
		}
		<-b.token
	}
}

// rest waits for the other goroutines, and gives a step to each socket that they have asked for.
func (b *bubble) rest() {
	s := b.sim
	select {
	case <-s.stirred:
	default:
	}
	synctest.Wait()
	b.expect(false)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(s.elapsed())
	slices.SortStableFunc(b.asking, func(p, q *port) int {
		return cmp.Or(cmp.Compare(p.number-1, q.number-1), cmp.Compare(p.owner.host.index, q.owner.host.index), cmp.Compare(p.name, q.name))
	})
	for _, p := range b.asking {
		if p.number == 0 {
			b.ports++
			p.number = uint(b.ports)
		}
		p.asking = false
		s.enqueueLocked(&p.activity)
	}
	b.asking = b.asking[:0]
}

// beforeStep brings the diary up to date, in case the process does not survive the step.
func (b *bubble) beforeStep() {
	b.restartQuiet()
	b.expect(true)
	if b.diary == nil {
		return
	}
	b.sim.mu.Lock()
	b.text = b.sim.chooser.tape.AppendNew(b.text[:0])
	b.sim.mu.Unlock()
	if len(b.text) > 0 {
		_, _ = b.diary.Write(b.text) // the run does not depend on it
	}
}

// expect says whether something is under way that should end without the clock.
func (b *bubble) expect(on bool) {
	if b.overdue == nil {
		return
	}
	hush()
	defer unhush()
	if on {
		b.overdue.Reset(longestStep)
	} else {
		b.overdue.Stop()
	}
}

func (b *bubble) restartQuiet() {
	b.quietSince = b.sim.elapsed()
	b.beats.Add(1)
}

const (
	// With no timer of its own, the simulation has nothing left to do once nothing has touched it for longestQuiet.
	longestQuiet = 10 * 365 * 24 * time.Hour
	// longestStep is how much time may pass while a callback or a function is expected to end.
	longestStep = time.Hour

	// A condition that only a timer of package time makes true is noticed this late, or by this share of the quiet time.
	shortestNap, napShare = time.Millisecond, 128
)

// sleep is jump for a bubble, which does not tell when its next timer is due. It ends early if a goroutine touches the simulation.
func (b *bubble) sleep(g goal) bool {
	s := b.sim
	s.mu.Lock()
	next := s.alarms.next()
	s.mu.Unlock()
	now := s.elapsed()
	quiet, nap := now-b.quietSince, min(next, g.horizon)-now
	switch {
	case nap <= 0:
		return false
	case g.advancing:
	case next == seam.Never && quiet > longestQuiet:
		return false
	case g.polled:
		nap = min(nap, max(quiet/napShare, shortestNap))
	default:
		nap = min(nap, max(quiet, time.Minute))
	}
	hush() // or whatever a timer wakes would know all that the driver does
	b.nap.Reset(nap)
	select {
	case <-s.stirred:
	case <-b.nap.C:
	}
	b.nap.Stop()
	unhush()
	if s.over.Load() && b.overdue != nil { // it has been given up meanwhile
		b.overdue.Reset(0)
		select {}
	}
	return true
}

// A port is a socket of ordinary Go, as something that takes steps.
type port struct {
	activity
	name   string
	number uint // in the order of their first steps; zero until then
	asking bool
}

// enlist is [plain.Host.Enlist].
func (s *Sim) enlist(l *life, name string, step func()) (ask func()) {
	o, p := s.originOf("socket"), &port{name: name}
	if s.veil != nil {
		step = s.veil.often(step)
	}
	p.activity = *once(l, func() {
		s.beginCallback(l.host.name, o)
		step()
	})
	note := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !p.asking {
			p.asking, s.bubble.asking = true, append(s.bubble.asking, p)
			s.stir()
		}
	}
	return func() { s.aside(note) }
}
