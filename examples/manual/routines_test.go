package manual

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func cacheFile(ctx context.Context, e *executor.Executor, name string, cache map[string][]byte) *promise.Future[int] {
	return executor.Async(ctx, e, func(ctx context.Context) (int, error) {
		ctx, cancel := scheduled.WithTimeout(ctx, e, time.Minute)
		defer cancel()
		read := func(context.Context) ([]byte, error) { return os.ReadFile(name) }
		text, err := executor.Block(ctx, read) // e does other work meanwhile.
		if err != nil {
			return 0, err
		}
		cache[name] = text // Only e touches the cache, so it needs no lock.
		return len(text), nil
	})
}

func sumSlowly(ctx context.Context, e *executor.Executor, numbers []int) (int, error) {
	total := 0
	scope := executor.NewScope(ctx, e, 2) // Two run at a time.
	for _, n := range numbers {
		scope.Async(func(ctx context.Context) error {
			_, err := scheduled.Sleep(e, time.Second).Await(ctx)
			total += n
			return err
		})
	}
	err := scope.Wait()
	return total, err
}

var lineCount = executor.NewLocal(func(*executor.Executor) *int { return new(int) })

func numberLines(_ context.Context, nc net.Conn) error {
	count := lineCount.Get() // The connections of this loop share it, with no lock.
	in := bufio.NewReader(nc)
	for {
		line, err := in.ReadSlice('\n') // The loop serves the others meanwhile.
		if err != nil {
			return err
		}
		*count++
		if _, err := fmt.Fprintf(nc, "%d: %s", *count, line); err != nil {
			return err
		}
	}
}

func linesByLoop(ctx context.Context, loops *group.Loops) ([]int, error) {
	return executor.Each(loops, func() (int, error) { return *lineCount.Get(), nil }).Await(ctx)
}

func nextJob(ctx context.Context, e *executor.Executor, jobs *executor.Queue[string]) (job string, err error) {
	idle := scheduled.Sleep(e, time.Minute)
	defer idle.Cancel()
	selectErr := executor.Select(ctx,
		executor.OnTake(jobs, func(j string, takeErr error) { job, err = j, takeErr }),
		executor.OnDone(idle, func(_ struct{}, sleepErr error) { job, err = "tidy up", sleepErr }),
	)
	return job, cmp.Or(selectErr, err)
}

// ask suspends a routine, and blocks a goroutine.
func ask(ctx context.Context, l *loop.Loop, addr, question string) (string, error) {
	nc, err := l.DialContext(ctx, "tcp", addr)
	if err != nil {
		return "", err
	}
	text := textproto.NewConn(nc)
	defer text.Close()
	if err := text.PrintfLine("%s", question); err != nil {
		return "", err
	}
	return text.ReadLine()
}

func TestARoutineCachesWhatItHasRead(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	cache := map[string][]byte{}
	n := valueOf(t, s, cacheFile(t.Context(), e, "doc.go", cache))
	assert.Positive(t, n)
	assert.Len(t, cache["doc.go"], n)
}

func TestAScopeRunsTwoAtATime(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	start := s.Now()
	sum := executor.Async(t.Context(), e, func(ctx context.Context) (int, error) { return sumSlowly(ctx, e, []int{1, 2, 3, 4}) })
	assert.Equal(t, 10, valueOf(t, s, sum))
	assert.Equal(t, 2*time.Second, s.Now().Sub(start))
}

func TestConnectionsShareTheCount(t *testing.T) {
	s := testkit.New(t)
	_, err := s.Loop("server").Listen("tcp", ":80", loop.Serve(numberLines), loop.ConnConfig{})
	require.NoError(t, err)
	l := s.Loop("client")
	for _, want := range []string{"1: hi", "2: hi"} {
		reply := executor.Async(t.Context(), l, func(ctx context.Context) (string, error) { return ask(ctx, l, "server:80", "hi") })
		assert.Equal(t, want, valueOf(t, s, reply))
	}
}

func TestEachLoopOfAServerHasItsOwnCount(t *testing.T) {
	loops := servetest.Loops(t, 2)
	ln, err := group.Server{Workers: loops, Handler: loop.Serve(numberLines)}.Listen("tcp", servetest.AnyPort)
	require.NoError(t, err)
	var clients []*servetest.Peer
	for range 4 {
		clients = append(clients, servetest.Dial(t, ln.Addr().String()))
	}
	for _, client := range clients {
		client.Send(strings.Repeat("hi\n", 500))
		require.NoError(t, client.CloseWrite())
	}
	for _, client := range clients {
		assert.Equal(t, 500, strings.Count(client.Rest(), ": hi\n"))
	}
	counts, err := linesByLoop(t.Context(), loops)
	require.NoError(t, err)
	assert.Equal(t, []int{1000, 1000}, counts)
}

func TestTheNextJobIsOneFromTheQueueOrElseToTidyUp(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("e")
	jobs, err := executor.NewQueue[string](e, 1)
	require.NoError(t, err)
	next := func(ctx context.Context) (string, error) { return nextJob(ctx, e, jobs) }
	assert.Equal(t, "tidy up", valueOf(t, s, executor.Async(t.Context(), e, next)))
	require.NoError(t, jobs.TryPut("print"))
	assert.Equal(t, "print", valueOf(t, s, executor.Async(t.Context(), e, next)))
}
