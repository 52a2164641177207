// want package:"routines: true"

// Package waits has queues, locks, Select, Block and Local, in callbacks and in routines.
package waits

import (
	"context"
	"os"
	"sync"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var ctx = context.Background()

func read(context.Context) ([]byte, error) { return os.ReadFile("a") }

func inCallbacks(e *executor.Executor, q *executor.Queue[int], m *executor.Mutex, s *executor.Semaphore, scope *executor.Scope) {
	e.Execute(func() {
		executor.Block(ctx, read) // want `executor.Block cannot wait`
		executor.Select(ctx)      // want `executor.Select cannot wait`
		q.Put(ctx, 1)             // want `executor.Queue.Put cannot wait`
		q.Take(ctx)               // want `executor.Queue.Take cannot wait`
		m.Lock(ctx)               // want `executor.Mutex.Lock cannot wait`
		s.Acquire(ctx, 1)         // want `executor.Semaphore.Acquire cannot wait`
		s.AcquireAt(ctx, 1, 1)    // want `executor.Semaphore.AcquireAt cannot wait`
		scope.WaitForRoom()       // want `executor.Scope.WaitForRoom cannot wait`
		q.TryPut(1)
		s.TryAcquire(1)
	})
	executor.NewLocal(func(*executor.Executor) int {
		n, _ := q.Take(ctx) // want `cannot wait`
		return n
	})
	executor.Each(e, func() ([]byte, error) {
		q.Take(ctx)             // want `cannot wait`
		return os.ReadFile("a") // want `blocks the executor`
	})
}

func inRoutines(scope *executor.Scope, q *executor.Queue[int], f *promise.Future[int], ch chan int, m *executor.Mutex, mu *sync.Mutex) {
	scope.Async(func(ctx context.Context) error {
		m.Lock(ctx)
		defer m.Unlock()
		executor.Block(ctx, read)
		return executor.Select(ctx,
			executor.OnTake(q, func(int, error) { f.Await(ctx) }),
			executor.OnTake(q, func(int, error) { os.Remove("a") }),    // want `blocks the executor`
			executor.OnDone(f, func(int, error) { os.Remove("a") }),    // want `blocks the executor`
			executor.OnReceive(ch, func(int, bool) { os.Remove("a") }), // want `blocks the executor`
		)
	})
	scope.Async(func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		_, err := executor.Block(ctx, read) // want `executor.Block suspends the routine while it holds mu.*executor.Mutex`
		return err
	})
}

func onAGoroutine(q *executor.Queue[int]) {
	executor.Select(ctx, executor.OnTake(q, func(int, error) { os.Remove("a") }))
}

func lent(q *executor.Queue[[]byte]) *loop.Handler {
	return &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		q.TryPut(in) // want `given to executor.Queue.TryPut`
		return len(in)
	}}
}
