package stress

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

const loopName = "audited"

// A round is one group's life: goroutines give it random work, and one shuts it down in the middle of that. The seed
// decides what each goroutine does, and the scheduler the rest.
type round struct {
	t       *testing.T
	seed    uint64
	backend netpoll.Backend
	rng     *rand.Rand
	faulty  bool // system calls may fail

	loops       *group.Loops
	plain, echo endpoint // of the servers with callbacks and with routines
	client      loop.ConnConfig
	unlocked    map[*loop.Loop]*int // each touched by its loop alone, for the race detector to check
	store       store
	depot       depot
	report      executor.Report
	outcome     error       // of Terminated
	graceless   atomic.Bool // a call that asked for no grace may have been the first on some loop
	abrupt      atomic.Bool
	stubborn    bool // routines may wait until they are ended by force
	patient     bool // all work ends by itself, and the shutdown waits for it, so a lost wake-up shows

	accepted, submitted, ran, raised, reported atomic.Int64
	forced, echoed                             atomic.Int64

	mu       sync.Mutex
	entries  []entry
	ends     []*end
	timers   []*timer
	futures  []interface{ Cancel() bool }
	listened sync.WaitGroup
}

type endpoint struct{ network, address string }

// An entry is one line of the audit, which is checked when all is over.
type entry struct {
	kind  string
	check func() error
}

type tally map[string]int64

func (r *round) enter(kind string, check func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, entry{kind, check})
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func (r *round) play() {
	var err error
	r.loops, err = group.NewLoops(1+r.rng.IntN(3), loop.Config{Backend: r.backend, IORatio: 1 + r.rng.IntN(100), Executor: executor.Config{
		Name: loopName, MaxPending: pick(r.rng, 0, 0, 16), Spin: pick(r.rng, 0, -1*time.Second),
		Logger: slog.New(slog.DiscardHandler), OnPanic: r.onPanic, Unlocked: r.rng.IntN(4) == 0,
	}})
	if err != nil {
		require.True(r.t, r.faulty, err)
		r.loops = nil
		return
	}
	r.unlocked = map[*loop.Loop]*int{}
	for _, l := range r.loops.All() {
		r.unlocked[l] = new(int)
	}
	defer r.listen()()
	r.openStore()
	r.openDepot()
	mood := r.rng.IntN(8)
	r.stubborn, r.patient = mood == 0, mood > 5

	var workers sync.WaitGroup
	steps := 50 + r.rng.IntN(600)
	lastStop, closers := steps-1-r.rng.IntN(steps/2), 1+r.rng.IntN(3)
	for i := range 3 {
		rng, stopAt := rand.New(rand.NewPCG(r.seed, uint64(i+1))), -1
		if i < closers {
			stopAt = lastStop - rng.IntN(3)
		}
		workers.Go(func() {
			for step := range steps {
				if r.step(rng); step == stopAt {
					r.shutDown(rng)
				}
			}
		})
	}
	workers.Wait()
	r.awaitEnd()
}

func (r *round) listen() (cleanUp func()) {
	dir, err := os.MkdirTemp("", "eddy")
	require.NoError(r.t, err)
	network := pick(r.rng, "tcp", "tcp", "unix", "local")
	r.client = loop.ConnConfig{
		HighWater: pick(r.rng, 0, 512), MaxOutput: 1 << 20, WhileUnwritable: loop.KeepReading,
		IdleTimeout: pick(r.rng, 0, 0, 5*time.Millisecond), CloseTimeout: pick(r.rng, 0, 10*time.Millisecond),
		Linger: pick(r.rng, time.Millisecond, 20*time.Millisecond), Socket: netpoll.Options{WriteBuffer: pick(r.rng, 0, 8<<10)},
	}
	server := group.Server{Workers: r.loops, Conn: r.client, Handler: r.handler(nil)}
	server.Conn.WhileUnwritable = loop.PauseIfAccepted
	if r.rng.IntN(4) == 0 {
		server.Conn.TLS, r.client.TLS = testcert.Pair(r.t)
	}
	r.plain = r.bind(server, network, filepath.Join(dir, "plain"))
	server.Handler = r.echoHandler()
	r.echo = r.bind(server, network, filepath.Join(dir, "echo"))
	return func() { assert.NoError(r.t, os.RemoveAll(dir)) }
}

// bind has server listen at path, or for TCP on a free port.
func (r *round) bind(server group.Server, network, path string) endpoint {
	address := path
	if network == "tcp" {
		address = "127.0.0.1:0"
	}
	ln, err := server.Listen(network, address)
	if err != nil {
		require.True(r.t, r.faulty, err)
		return endpoint{"local", path} // so that every dial is refused
	}
	return endpoint{network, ln.Addr().String()}
}

// shutDown is one of up to three calls at about the same time.
func (r *round) shutDown(rng *rand.Rand) {
	quiet := pick(rng, 0, time.Millisecond)
	if r.patient {
		r.loops.ShutdownGracefully(quiet, patience/4)
		return
	}
	switch rng.IntN(12) {
	case 0:
		r.abrupt.Store(true)
		r.noteNoGrace()
		r.loops.ShutdownNow()
	case 1:
		r.noteNoGrace()
		r.loops.ShutdownGracefully(quiet, quiet)
	case 2, 3, 4:
		r.loops.Next().ShutdownGracefully(0, pick(rng, 10*time.Millisecond, 200*time.Millisecond))
		fallthrough
	default:
		r.loops.ShutdownGracefully(quiet, 200*time.Millisecond)
	}
}

func (r *round) noteNoGrace() {
	if r.loops.State() < executor.ShuttingDown {
		r.graceless.Store(true)
	}
}

func (r *round) awaitEnd() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	r.report, r.outcome = r.loops.Terminated().Await(ctx)
	_, planted := errors.AsType[*promise.PanicError](r.outcome) // in a quiet hook
	excused := !r.report.TimedOut && (planted || r.report.AbortedChannels > 0 || r.report.Dropped > 0)
	assert.True(r.t, r.outcome == nil || r.faulty || !r.patient || excused, r.outcome)
	heard := make(chan struct{})
	go func() {
		r.listened.Wait()
		close(heard)
	}()
	select {
	case <-heard:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
		require.FailNow(r.t, "stuck", "-seed %d, in state %v with %+v", r.seed, r.loops.State(), r.loops.Stats())
	}
}

// finished reports whether the shutdown has promised that all work is done.
func (r *round) finished() bool { return r.outcome == nil && !r.graceless.Load() }

var errPlanted = errors.New("planted")

// misbehave ends a callback badly, if the dice say so.
func (r *round) misbehave(dice int) {
	switch dice {
	case 0:
		r.raised.Add(1)
		panic(errPlanted)
	case 1:
		r.raised.Add(1)
		runtime.Goexit()
	}
}

func (r *round) onPanic(err error) {
	r.reported.Add(1)
	if fault, ok := errors.AsType[*promise.PanicError](err); !ok || fault.Value != nil && !errors.Is(err, errPlanted) {
		r.t.Errorf("%v\n%s", err, fault.Stack)
	}
}

// on checks that the caller has l to itself.
func (r *round) on(l *loop.Loop) {
	assert.True(r.t, l.InLoop(), "a callback is off its loop")
	*r.unlocked[l]++
}

func (r *round) audit(total tally) {
	if r.loops == nil {
		return
	}
	unrun, dropped := r.accepted.Load()-r.ran.Load(), int64(r.report.Dropped)-r.emptyDepot() // which counts those of Submit and Async too
	assert.True(r.t, 0 <= unrun && unrun <= dropped && dropped <= unrun+r.submitted.Load(), "%d tasks did not run, and %d were dropped", unrun, dropped)
	assert.True(r.t, unrun == 0 || r.abrupt.Load(), "only ShutdownNow drops tasks")
	assert.LessOrEqual(r.t, r.store.told.Load()-r.store.heard.Load(), int64(r.loops.Stats().Dropped), "a Tell runs or is counted")
	assert.Equal(r.t, r.raised.Load(), r.reported.Load(), "panics raised, and reported")
	assert.Zero(r.t, r.loops.Stats().Channels)
	assert.Zero(r.t, r.loops.Stats().Routines, "routines")
	assert.Zero(r.t, r.loops.Stats().Holds, "holds")
	assert.GreaterOrEqual(r.t, int64(r.report.Abandoned), r.forced.Load(), "a shutdown counts each routine that it ends by force")
	assert.False(r.t, r.patient && (r.report.TimedOut || r.report.Abandoned > 0), "a patient shutdown gave up: %+v", r.report)
	for _, e := range r.entries {
		total[e.kind]++
		assert.NoError(r.t, e.check(), e.kind)
	}
	cut := 0
	for _, e := range r.ends {
		total["bytes"] += e.received
		if e.cutInShutdown {
			cut++
		}
	}
	total["cuts"] += int64(cut)
	assert.GreaterOrEqual(r.t, r.report.AbortedChannels, cut, "a shutdown counts each connection that it cuts")
	total["echoed"] += r.echoed.Load()
	total["forced"] += r.forced.Load()
	total["tasks"] += r.ran.Load()
	if r.finished() {
		total["messages in finished rounds"] += r.store.heard.Load()
	}
	total["panics"] += r.raised.Load()
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
