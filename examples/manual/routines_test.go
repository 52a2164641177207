package manual

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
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
		text, err := executor.Go(ctx, e, read).Await(ctx) // e does other work meanwhile.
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

func numberLines() *loop.Handler {
	count := 0 // The connections of one loop share it, with no lock.
	return loop.Serve(func(_ context.Context, nc net.Conn) error {
		in := bufio.NewReader(nc)
		for {
			line, err := in.ReadSlice('\n') // The loop serves the others meanwhile.
			if err != nil {
				return err
			}
			count++
			if _, err := fmt.Fprintf(nc, "%d: %s", count, line); err != nil {
				return err
			}
		}
	})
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
	_, err := s.Loop("server").Listen("tcp", ":80", numberLines(), loop.ConnConfig{})
	require.NoError(t, err)
	l := s.Loop("client")
	for _, want := range []string{"1: hi", "2: hi"} {
		reply := executor.Async(t.Context(), l, func(ctx context.Context) (string, error) { return ask(ctx, l, "server:80", "hi") })
		assert.Equal(t, want, valueOf(t, s, reply))
	}
}
