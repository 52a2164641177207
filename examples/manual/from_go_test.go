package manual

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// rows has a test for each row of "Go beside eddy", by its first cell.
var rows = map[string]func(row){
	"`go f()`": row.spawn,
	"`go f()`, where `f` blocks or computes for long":        row.goroutine,
	"a call that blocks: a database, a file, an HTTP client": row.block,
	"a `sync.Mutex` around some state":                       row.noLock,
	"a mutex that is held during a slow call":                row.mutex,
	"a map with a mutex for each key":                        row.directory,
	"state that is sharded to spare a lock":                  row.local,
	"a channel for one result":                               row.future,
	"a buffered channel":                                     row.queue,
	"a channel that feeds a few workers":                     row.pool,
	"a channel that feeds the owner of some state":           row.maxPending,
	"`v, ok := <-ch`; `<-ctx.Done()`":                        row.receive,
	"`select`":                                               row.selectOne,
	"errgroup, `sync.WaitGroup`":                             row.scope,
	"a semaphore":                                            row.semaphore,
	"`time.Sleep(d)`":                                        row.sleepAlone,
	"`time.AfterFunc`":                                       row.schedule,
	"`time.Ticker`":                                          row.ticker,
	"`time.Now`; `context.WithTimeout`":                      row.clock,
	"`net.Listener`, with a goroutine for each connection":   row.listen,
	"`net.Dial`, `Dialer.DialContext`":                       row.dial,
	"`http.Server.Shutdown`":                                 row.shutdown,
	"`testing/synctest`":                                     row.synctest,
}

func TestEveryRowOfGoBesideEddyHasATest(t *testing.T) {
	page, err := os.ReadFile("../../docs/from-go.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "|---|---|---|")
	table, _, _ = strings.Cut(table, "##")
	var cells []string
	for line := range strings.Lines(strings.TrimSpace(table)) {
		cells = append(cells, strings.TrimSpace(strings.Split(line, "|")[1]))
	}
	assert.ElementsMatch(t, cells, slices.Collect(maps.Keys(rows)))
}

func TestGoBesideEddy(t *testing.T) {
	for cell, test := range rows {
		t.Run(cell, func(t *testing.T) {
			s := testkit.New(t)
			test(row{t, s, s.Executor("e")})
		})
	}
}

// A row is what each row's test starts with.
type row struct {
	t *testing.T
	s *testkit.Sim
	e *executor.Executor
}

var errBroken = errors.New("broken")

// start runs fn as a routine, up to its first wait.
func (r row) start(fn func(context.Context) error) *promise.Future[struct{}] {
	f := executor.Spawn(context.Background(), r.e, fn)
	r.s.RunUntilIdle()
	return f
}

func (r row) sleep(ctx context.Context) error {
	_, err := scheduled.Sleep(r.e, time.Second).Await(ctx)
	return err
}

func (r row) stop() { valueOf(r.t, r.s, r.e.ShutdownGracefully(0, time.Minute)) }

// waitsAlone checks that e runs a task while f is pending.
func (r row) waitsAlone(f *promise.Future[struct{}]) {
	assert.True(r.t, valueOf(r.t, r.s, executor.Submit(r.e, func() (bool, error) { return !f.IsDone(), nil })))
}

func errorOf[T any](s *testkit.Sim, f *promise.Future[T]) error {
	_, err := testkit.Await(s, f)
	return err
}

func (r row) spawn() {
	var panics []error
	r.e = r.s.ExecutorWith(executor.Config{Name: "own", OnPanic: func(err error) { panics = append(panics, err) }})
	slow := r.start(r.sleep)
	assert.Error(r.t, errorOf(r.s, r.start(func(context.Context) error { panic("oops") })))
	require.NoError(r.t, r.e.Execute(func() { panic("oops") }))
	r.stop()
	assert.Len(r.t, panics, 2)
	assert.NoError(r.t, errorOf(r.s, slow))
}

func (r row) goroutine() {
	offExecutor := executor.Go(r.t.Context(), r.e, func(ctx context.Context) (bool, error) { return !r.e.InLoop(), r.sleep(ctx) })
	r.stop()
	assert.True(r.t, valueOf(r.t, r.s, offExecutor))
}

func (r row) block() {
	reply, got := make(chan string, 1), ""
	call := r.start(func(ctx context.Context) (err error) {
		got, err = executor.Block(ctx, func(context.Context) (string, error) { return <-reply, nil })
		return err
	})
	call.Cancel()
	r.waitsAlone(call)
	reply <- "rows"
	valueOf(r.t, r.s, call)
	assert.Equal(r.t, "rows", got)
}

func (r row) noLock() {
	n, seen := 0, []int{}
	for range 2 {
		r.start(func(ctx context.Context) error {
			n++
			seen = append(seen, n)
			err := r.sleep(ctx)
			seen = append(seen, n)
			return err
		})
	}
	r.stop()
	assert.Equal(r.t, []int{1, 2, 2, 2}, seen)
}

func (r row) mutex() {
	var mu executor.Mutex
	balance := 0
	deposit := func(ctx context.Context) error {
		if err := mu.Lock(ctx); err != nil {
			return err
		}
		defer mu.Unlock()
		before := balance
		err := r.sleep(ctx)
		balance = before + 1
		return err
	}
	r.start(deposit)
	impatient := r.start(deposit)
	r.waitsAlone(r.start(deposit))
	impatient.Cancel()
	assert.ErrorIs(r.t, errorOf(r.s, impatient), context.Canceled)
	r.stop()
	assert.Equal(r.t, 2, balance)
}

func (r row) directory() {
	store := map[string]int{"ann": 5}
	d, err := executor.NewDirectory(r.e, executor.DirectoryConfig[int]{
		IdleTimeout: time.Minute,
		Init:        func(_ context.Context, key string, _ *executor.Actor[int]) (*int, error) { return new(store[key]), nil },
		OnStop:      func(_ context.Context, key string, n *int, _ error) error { store[key] = *n; return nil },
	})
	require.NoError(r.t, err)
	for _, key := range []string{"ann", "bob", "ann"} {
		require.NoError(r.t, d.Tell(key, func(n *int) { *n++ }))
	}
	r.s.Advance(time.Hour)
	assert.Equal(r.t, map[string]int{"ann": 7, "bob": 1}, store)
	assert.Zero(r.t, d.Len())
}

func (r row) local() {
	loops := r.s.Loops("host", 2)
	hits := executor.NewLocal(func(*executor.Executor) *int { return new(int) })
	for range 3 {
		require.NoError(r.t, loops.Execute(func() { *hits.Get()++ }))
	}
	assert.Equal(r.t, []int{2, 1}, valueOf(r.t, r.s, executor.Each(loops, func() (int, error) { return *hits.Get(), nil })))
}

func (r row) future() {
	p := promise.New[int](r.e)
	await := func(ctx context.Context) error { _, err := p.Future().Await(ctx); return err }
	first, second := r.start(await), r.start(await)
	p.Reject(errBroken)
	assert.ErrorIs(r.t, errorOf(r.s, first), errBroken)
	assert.ErrorIs(r.t, errorOf(r.s, second), errBroken)
}

func (r row) newQueue() *executor.Queue[int] {
	q, err := executor.NewQueue[int](r.e, 1)
	require.NoError(r.t, err)
	return q
}

func (r row) queue() {
	closed, empty := r.newQueue(), r.newQueue()
	require.NoError(r.t, closed.Put(r.t.Context(), 1))
	closed.Close()
	assert.ErrorIs(r.t, closed.Put(r.t.Context(), 2), executor.ErrQueueClosed)
	taker := executor.Async(r.t.Context(), r.e, empty.Take)
	report, err := testkit.Await(r.s, r.e.ShutdownGracefully(0, time.Minute))
	assert.ErrorIs(r.t, err, executor.ErrCutShort)
	assert.Equal(r.t, executor.Report{Dropped: 1}, report)
	assert.ErrorIs(r.t, errorOf(r.s, taker), executor.ErrShutdown)
}

func (r row) pool() {
	pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 1, MaxWaiting: 1})
	require.NoError(r.t, err)
	submit := func(n int) *promise.Future[int] {
		return executor.GoIn(r.t.Context(), r.e, pool, func(ctx context.Context) (int, error) { return n, r.sleep(ctx) })
	}
	first, second, third := submit(1), submit(2), submit(3)
	assert.ErrorIs(r.t, errorOf(r.s, third), executor.ErrQueueFull)
	assert.Equal(r.t, []int{1, 2}, valueOf(r.t, r.s, promise.All(r.e, first, second)))
}

func (r row) maxPending() {
	e := r.s.ExecutorWith(executor.Config{Name: "owner", MaxPending: 1})
	require.NoError(r.t, e.Execute(func() {}))
	assert.ErrorIs(r.t, e.Execute(func() {}), executor.ErrQueueFull)
}

func (r row) receive() {
	ch, got := make(chan int, 1), 0
	receiver := r.start(func(ctx context.Context) (err error) {
		got, _, err = executor.Receive(ctx, ch)
		return err
	})
	waiter := r.start(executor.WaitDone)
	r.waitsAlone(receiver)
	r.waitsAlone(waiter)
	ch <- 7
	valueOf(r.t, r.s, receiver)
	assert.Equal(r.t, 7, got)
	waiter.Cancel()
	assert.ErrorIs(r.t, errorOf(r.s, waiter), context.Canceled)
}

func (r row) selectOne() {
	q, ch := r.newQueue(), make(chan int, 1)
	require.NoError(r.t, q.TryPut(1))
	ch <- 2
	var got []int
	took := func(n int, _ error) { got = append(got, n) }
	later := executor.SubmitAfter(r.e, time.Second, func() (int, error) { return 3, nil })
	for n := range 3 {
		valueOf(r.t, r.s, r.start(func(ctx context.Context) error {
			return executor.Select(ctx,
				executor.OnTake(q, took), executor.OnDone(later, took), executor.OnReceive(ch, func(n int, _ bool) { took(n, nil) }))
		}))
		assert.Len(r.t, got, n+1)
	}
	assert.ElementsMatch(r.t, []int{1, 2, 3}, got)
}

func (r row) scope() {
	scope := executor.NewScope(r.t.Context(), r.e, 1).KeepGoing()
	began := r.s.Now()
	scope.Async(func(context.Context) error { return errBroken })
	scope.Async(r.sleep)
	valueOf(r.t, r.s, r.start(func(context.Context) error { return scope.WaitForRoom() }))
	assert.Equal(r.t, time.Second, r.s.Now().Sub(began))
	assert.ErrorIs(r.t, scope.Wait(), errBroken)
}

func (r row) semaphore() {
	permits, err := executor.NewSemaphore(1)
	require.NoError(r.t, err)
	var order []int
	for priority := range 3 {
		r.start(func(ctx context.Context) error {
			if err := permits.AcquireAt(ctx, 1, priority); err != nil {
				return err
			}
			defer permits.Release(1)
			order = append(order, priority)
			return r.sleep(ctx)
		})
	}
	r.stop()
	assert.Equal(r.t, []int{0, 2, 1}, order)
}

func (r row) sleepAlone() {
	began, sleeper := r.s.Now(), r.start(r.sleep)
	r.waitsAlone(sleeper)
	valueOf(r.t, r.s, sleeper)
	assert.Equal(r.t, time.Second, r.s.Now().Sub(began))
}

func (r row) schedule() {
	var onExecutor []bool
	run := func() { onExecutor = append(onExecutor, r.e.InLoop()) }
	kept, keptErr := r.e.Schedule(time.Second, run)
	canceled, err := r.e.Schedule(time.Second, run)
	require.NoError(r.t, errors.Join(keptErr, err))
	assert.True(r.t, canceled.Cancel())
	r.s.Advance(time.Minute)
	assert.False(r.t, kept.Cancel())
	assert.Equal(r.t, []bool{true}, onExecutor)
}

func (r row) ticker() {
	all, some := 0, 0
	_, allErr := r.e.ScheduleAtFixedRate(time.Second, time.Second, func() { all++ })
	_, err := r.e.ScheduleAtFixedRate(time.Second, time.Second, func() { some++ }, scheduled.SkipMissed())
	require.NoError(r.t, errors.Join(allErr, err))
	r.s.Pause("e")
	r.s.Advance(5500 * time.Millisecond)
	r.s.Resume("e")
	r.start(r.sleep) // so that the shutdown lasts past the next tick
	r.stop()
	assert.Equal(r.t, []int{5, 1}, []int{all, some})
}

func (r row) clock() {
	began := r.e.Now()
	ctx, cancel := scheduled.WithTimeout(r.t.Context(), r.e, time.Hour)
	defer cancel()
	assert.ErrorIs(r.t, errorOf(r.s, executor.Spawn(ctx, r.e, executor.WaitDone)), context.DeadlineExceeded)
	assert.Equal(r.t, time.Hour, r.e.Now().Sub(began))
}

func (r row) serve(fn func(context.Context, net.Conn) error) *loop.Listener {
	ln, err := r.s.Loop("server").Listen("tcp", ":80", loop.Serve(fn), loop.ConnConfig{})
	require.NoError(r.t, err)
	return ln
}

func (r row) listen() {
	const size = 1 << 20
	writes := 0
	r.serve(func(_ context.Context, nc net.Conn) error {
		for _, n := range []int{1, size} {
			if _, err := nc.Write(make([]byte, n)); err != nil {
				return err
			}
			writes++
		}
		return nil
	})
	client, err := r.s.Dial("client", "server:80")
	require.NoError(r.t, err)
	r.s.RunUntilIdle()
	assert.Equal(r.t, 1, writes)
	assert.Len(r.t, client.Receive(), 1+size)
	assert.Equal(r.t, 2, writes)
}

func (r row) dial() {
	r.serve(numberLines)
	l, answer := r.s.Loop("client"), ""
	r.s.SetLatency("client", "server", time.Second)
	r.e = l.Executor
	asking := r.start(func(ctx context.Context) (err error) {
		answer, err = ask(ctx, l, "server:80", "hi")
		return err
	})
	r.waitsAlone(asking)
	valueOf(r.t, r.s, asking)
	assert.Equal(r.t, "1: hi", answer)
}

func (r row) shutdown() {
	ln := r.serve(numberLines)
	client, err := r.s.Dial("client", "server:80")
	require.NoError(r.t, err)
	client.Send("hi\n")
	valueOf(r.t, r.s, ln.Drain(time.Minute))
	assert.Equal(r.t, "1: hi\n", client.Receive())
	assert.Equal(r.t, io.EOF, client.Err())

	var flushed []int
	batches, err := executor.NewBatcher(r.e, executor.BatcherConfig{MaxAge: time.Hour}, func(_ context.Context, items []int) error {
		flushed = items
		return nil
	})
	require.NoError(r.t, err)
	actor := executor.NewActor(r.e, func(*executor.Actor[int]) *int { return new(7) }, executor.ActorConfig{})
	require.NoError(r.t, actor.Tell(func(n *int) { batches.Add(r.t.Context(), *n) }))
	executor.Spawn(r.t.Context(), r.e, func(ctx context.Context) error {
		_, err := promise.New[int](nil).Future().Await(ctx) // Nobody completes it.
		return err
	})
	err = errorOf(r.s, r.e.ShutdownGracefully(0, time.Minute))
	assert.ErrorIs(r.t, err, executor.ErrCutShort)
	assert.ErrorContains(r.t, err, "routine waiting at from_go_test.go")
	assert.Equal(r.t, []int{7}, flushed)
}

func (r row) synctest() {
	synctest.Test(r.t, func(t *testing.T) {
		e, err := executor.New(executor.Config{})
		require.NoError(t, err)
		began := time.Now()
		_, err = scheduled.Sleep(e, time.Hour).Await(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, time.Hour, time.Since(began))
		assert.NoError(t, e.Shutdown(t.Context()))
	})
}
