package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/sim/simnet"
	"github.com/eddy/eddy/loop"
)

// A Sim is a world of executors and loops in which nothing happens until the test steps it. Between steps the test
// may look at any state, without a lock. Only the test's goroutine may call the methods that step; a callback may
// call the others too. Where a method cannot do what it is asked, it fails the test.
type Sim struct {
	// Fixed at construction.
	t       testing.TB
	cfg     Config
	net     *simnet.Network
	stirred chan struct{} // a function has returned
	ended   chan struct{} // closed once over

	// Fixed before the test begins.
	coroutines bool    // see thread
	bubble     *bubble // or nil
	veil       *veil   // or nil

	test, testNumber atomic.Uint64 // the ID of the test's goroutine, and in a bubble its number
	observer         observer
	answers          answers

	now      atomic.Int64 // a time.Duration since epoch
	skew     atomic.Int64 // a time.Duration by which the wall clock has been set
	stepping atomic.Bool  // a step is under way
	halted   atomic.Bool  // a callback did not return, and the test is to stop
	over     atomic.Bool  // the test is, and nothing runs any more

	overgrown atomic.Bool // the ledger is due for a sweep
	sent      atomic.Bool // the running thread has put something on the wire
	order     hushedOrder

	// The driver's own, and the coroutine's that it is waiting for.
	threads   map[*thread]struct{}
	running   *thread
	callbacks int
	slipped   time.Duration
	functions functions
	party     *party // is not nil during Together

	dozes atomic.Uint64 // is odd while the driver dozes, and grows as each doze begins and ends

	// Guarded by mu, which is taken last: executors and the network call in with their own locks held.
	mu       sync.Mutex
	chooser  chooser
	ready    []*activity // longest waiting first
	alarms   alarms
	contexts contexts
	tracks   map[string]*life
	reached  map[string]bool // by the names given to Sometimes
	members  []*member
	hosts    map[string]*host
	current  *life // that takes the step under way, or nil
	journal  journal
	ledger   ledger
	racedIn  int // the step in which the race detector first spoke
}

// epoch is when every simulation starts, as a testing/synctest bubble does.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// New returns a simulation with one fixed order, whole reads and writes, and a clock that moves only when the test
// moves it. At the test's cleanup it shuts everything down and checks for leaks.
func New(t testing.TB) *Sim {
	t.Helper()
	return NewWith(t, Config{Strategy: InOrder, WholeIO: true})
}

// NewWith is like [New], but gives the first run that [Explore] would make with cfg.
func NewWith(t testing.TB, cfg Config) *Sim {
	t.Helper()
	plan, err := newPlan(cfg)
	switch {
	case err != nil:
		t.Fatal(err)
	case cfg.Races:
		t.Fatal("testkit: Config.Races makes each run twice, and so needs Explore, Find or Fuzz")
	case cfg.Bubble && !inBubble():
		t.Fatal("testkit: with Config.Bubble, call NewWith inside synctest.Test, or use Explore")
	}
	s := newSim(t, plan.cfg, plan.first())
	s.noteTest()
	s.begin()
	s.journal.detailed = true
	t.Cleanup(func() {
		t.Helper()
		defer func() {
			if trace := s.Trace(); t.Failed() && len(trace) > 0 {
				t.Helper()
				t.Logf("testkit: this is what happened\n\n%s", explain(s.journal.story, trace, 0))
			}
		}()
		if settled := s.close(); settled != "" {
			t.Logf("testkit: still open when the test ended, and settled by shutdown:%s", settled)
		}
	})
	return s
}

func newSim(t testing.TB, cfg Config, c chooser) *Sim {
	s := &Sim{t: t, cfg: cfg, chooser: c, stirred: make(chan struct{}, 1), threads: map[*thread]struct{}{}}
	s.ended, s.hosts, s.journal.faults = make(chan struct{}), map[string]*host{}, map[string]int{}
	s.tracks = map[string]*life{}
	s.net = simnet.New(wire{s}, simnet.Conditions(cfg.Network))
	if cfg.Bubble {
		s.bubble = newBubble(s)
	}
	return s
}

// begin follows the last change to what is fixed.
func (s *Sim) begin() {
	if s.bubble != nil {
		go s.bubble.standIn()
	}
}

// noteTest makes the caller the test's goroutine.
func (s *Sim) noteTest() {
	defer s.hushed()()
	s.test.Store(uint64(goroutine.Current()))
	if s.bubble != nil {
		s.testNumber.Store(goroutine.Number())
	}
}

// Now returns the virtual time, which starts at midnight UTC on 1 January 2000.
func (s *Sim) Now() time.Time { return epoch.Add(s.elapsed()).Add(read(&s.skew)) }

// read returns a clock's time, which orders nothing.
func read(clock *atomic.Int64) time.Duration {
	hush()
	d := clock.Load()
	unhush()
	return time.Duration(d)
}

// StepWallClock sets the time of day forward by d, or back if d is negative, while no time passes. That is what a
// program sees when its clock is corrected, or when its machine wakes from sleep. Timers and timeouts do not notice.
//
// A simulated time has no monotonic reading, so the difference of two results of Now includes the step.
func (s *Sim) StepWallClock(d time.Duration) {
	s.skew.Add(int64(d))
	s.noteFault("clock step", "every clock is set by %v", d)
}

func (s *Sim) elapsed() time.Duration {
	if s.bubble != nil && inBubble() {
		return time.Since(epoch)
	}
	return read(&s.now)
}

// Choose returns a number from 0 to n−1, as one of the run's choices: it is explored, replayed, and shrunk toward 0.
// Use it in place of a random number.
func (s *Sim) Choose(n int) int {
	if n < 1 {
		s.t.Helper()
		s.t.Fatalf("testkit: Choose(%d) has nothing to choose from", n)
	}
	if s.veil != nil {
		return asked(s.veil, func() int { return s.choose(n) })
	}
	return s.choose(n)
}

func (s *Sim) choose(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	lane := laneChoose
	if s.current != nil {
		lane += 1 + s.current.host.index
	}
	return s.chooser.tape.On(lane).Uniform(n)
}

// Executor returns an executor that runs only while it is being stepped. For a crash or a pause, its name is that of
// its host.
func (s *Sim) Executor(name string) *executor.Executor {
	s.t.Helper()
	return s.ExecutorWith(executor.Config{Name: name})
}

// ExecutorWith is [Sim.Executor] with a configuration. Unless cfg.OnPanic is set, a callback that panics or calls
// [runtime.Goexit] fails the test; unless cfg.Logger is, logs go to the test's. What concerns a real thread is
// ignored: Unlocked, Manual, CPUs, OnThread, Spin and StallThreshold.
func (s *Sim) ExecutorWith(cfg executor.Config) *executor.Executor {
	s.t.Helper()
	return s.executorOn("", cfg)
}

// Executors returns a group of n executors on the named host. If n is zero there are two, on every machine.
func (s *Sim) Executors(host string, n int) *group.Group[*executor.Executor] {
	s.t.Helper()
	g, err := group.New(cmp.Or(n, 2), func(i int) (*executor.Executor, error) {
		return s.executorOn(host, executor.Config{Name: fmt.Sprintf("%s-%d", strings.TrimSpace(host), i)}), nil
	})
	s.check(err)
	return g
}

func (s *Sim) executorOn(host string, cfg executor.Config) *executor.Executor {
	s.t.Helper()
	m := s.newMember(host, &cfg)
	e, err := executor.New(cfg)
	s.check(err)
	m.join(e)
	return e
}

// Loop returns a loop on the named host, which may have several. Its sockets are simulated: others reach it by
// dialing "host:port".
func (s *Sim) Loop(host string) *loop.Loop {
	s.t.Helper()
	return s.LoopWith(host, loop.Config{})
}

// LoopWith is [Sim.Loop] with a configuration, which is treated as by [Sim.ExecutorWith]. Backend and Select are
// ignored. The loop is named after its host unless cfg names it.
func (s *Sim) LoopWith(host string, cfg loop.Config) *loop.Loop {
	s.t.Helper()
	h, err := s.net.Host(host)
	s.check(err)
	cfg.Executor.Name, cfg.Select = cmp.Or(cfg.Executor.Name, strings.TrimSpace(host)), nil
	m := s.newMember(host, &cfg.Executor)
	m.network = tracedNetwork{h, s, m.life}
	l, err := loop.New(cfg)
	s.check(err)
	m.join(l.Executor)
	return l
}

// Loops returns a group of n loops on the named host. If n is zero there are two, on every machine.
func (s *Sim) Loops(host string, n int) *group.Loops {
	s.t.Helper()
	return s.LoopsWith(host, n, loop.Config{})
}

// LoopsWith is [Sim.Loops] with the arguments of [group.NewLoops].
func (s *Sim) LoopsWith(host string, n int, cfg loop.Config, opts ...group.Option) *group.Loops {
	s.t.Helper()
	name := cmp.Or(cfg.Executor.Name, strings.TrimSpace(host))
	g, err := group.New(cmp.Or(n, 2), func(i int) (*loop.Loop, error) {
		cfg.Executor.Name = fmt.Sprintf("%s-%d", name, i)
		return s.LoopWith(host, cfg), nil
	}, opts...)
	s.check(err)
	loops := &group.Loops{Group: g}
	for _, l := range g.All() {
		seam.Of(l.Executor).Core.SetParent(loops, l) // as group.NewLoops does
	}
	return loops
}

// errHalted stops a test whose failure has been reported already.
var errHalted = errors.New("halted")

// check stops the test if there is an error. Helper is slow, so those who step call it only then.
func (s *Sim) check(err error) {
	if err == nil {
		return
	}
	s.t.Helper()
	switch {
	case !errors.Is(err, errHalted):
		s.t.Fatal("testkit: " + strings.TrimPrefix(err.Error(), "testkit: "))
	case s.t.Failed():
		s.t.FailNow()
	default:
		s.t.SkipNow()
	}
}

// logger writes to the test's log, with the virtual time.
func (s *Sim) logger() *slog.Logger {
	if s.veil != nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(logWriter{s}, &slog.HandlerOptions{
		ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey && len(groups) == 0 {
				return slog.Duration(a.Key, s.elapsed())
			}
			return a
		},
	}))
}

type logWriter struct{ s *Sim }

func (w logWriter) Write(p []byte) (int, error) {
	if !w.s.over.Load() { // to log after a test has ended is a panic
		w.s.t.Log(strings.TrimSuffix(string(p), "\n"))
	}
	return len(p), nil
}
