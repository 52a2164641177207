// want package:"routines: true"

// Package block has calls that block, and calls of the same packages that do not.
package block

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func blocking(e *executor.Executor, wg *sync.WaitGroup, db *sql.DB, client *http.Client, r *http.Request) {
	e.Execute(func() {
		time.Sleep(time.Second)    // want `^time.Sleep blocks the executor; use Schedule, or in a routine scheduled.Sleep`
		wg.Wait()                  // want `sync.WaitGroup.Wait blocks the executor; use an executor.Scope`
		os.ReadFile("a")           // want `os.ReadFile blocks the executor; move it into executor.Block`
		net.Dial("tcp", "a:1")     // want `net.Dial blocks the executor; use Loop.Dial`
		net.LookupHost("a")        // want `net.LookupHost blocks`
		client.Do(r)               // want `http.Client.Do blocks`
		exec.Command("true").Run() // want `exec.Cmd.Run blocks`
		db.QueryRow("select 1")    // want `sql.DB.QueryRow blocks`
		defer os.Remove("a")       // want `os.Remove blocks`
	})
}

func harmless(e *executor.Executor, wg *sync.WaitGroup, mu *sync.Mutex, db *sql.DB) {
	e.Execute(func() {
		fmt.Println(net.JoinHostPort("a", "1"), net.ParseIP("::1"), os.Getenv("A"), os.Getpid(), db.Stats())
		log.Print(exec.Command("true"), http.StatusText(200))
		slog.Info("a")
		wg.Done()
		mu.Lock()
		defer mu.Unlock()
		e.Shutdown(context.Background())
	})
	time.Sleep(time.Second)
}

func everyKindOfRoot(ctx context.Context, l *loop.Loop, g *group.Loops, s executor.Service, a *executor.Actor[int]) {
	l.Schedule(0, func() { time.Sleep(1) })                                                   // want `time.Sleep blocks`
	g.Execute(func() { time.Sleep(1) })                                                       // want `time.Sleep blocks`
	s.ScheduleAtFixedRate(0, 1, func() { time.Sleep(1) }, scheduled.SkipMissed())             // want `time.Sleep blocks`
	a.Tell(func(*int) { time.Sleep(1) })                                                      // want `time.Sleep blocks`
	l.RunInLoop(func() { time.Sleep(1) })                                                     // want `time.Sleep blocks`
	executor.InvokeAll(l, nil, func() ([]byte, error) { return os.ReadFile("a") })            // want `os.ReadFile blocks`
	executor.Async(ctx, l, func(context.Context) ([]byte, error) { return os.ReadFile("a") }) // want `os.ReadFile blocks`
	h := &loop.Handler{OnOpen: func(*loop.Conn) { time.Sleep(1) }}                            // want `time.Sleep blocks`
	h.OnEOF = func(*loop.Conn) { time.Sleep(1) }                                              // want `time.Sleep blocks`
	_ = executor.DirectoryConfig[int]{InUse: func(*int) bool { time.Sleep(1); return true }}  // want `time.Sleep blocks`
}

func offTheExecutor(ctx context.Context, e *executor.Executor, scope *executor.Scope, wg *sync.WaitGroup) {
	e.Execute(func() {
		go time.Sleep(1)
		go func() { time.Sleep(1) }()
		go fmt.Println(os.ReadFile("a")) // want `os.ReadFile blocks`
		wg.Go(func() { time.Sleep(1) })
		time.AfterFunc(1, func() { time.Sleep(1) })
		executor.Go(ctx, e, func(context.Context) ([]byte, error) { return os.ReadFile("a") })
		scope.Go(func(context.Context) error { return os.Remove("a") })
		promise.New[int](e).OnCancel(func() { time.Sleep(1) })
	})
	_ = executor.Config{OnThread: func() { time.Sleep(1) }, OnFull: func(func() error) error { return os.Remove("a") }}
	_ = netpoll.Options{Control: func(uintptr) error { return os.Remove("a") }}
}

func listeners(e *executor.Executor, given *promise.Future[int]) {
	given.OnComplete(func(int, error) { time.Sleep(1) })                        // want `time.Sleep blocks`
	promise.New[int](e).Future().OnComplete(func(int, error) { time.Sleep(1) }) // want `time.Sleep blocks`

	p := promise.New[int](nil)
	p.Future().OnComplete(func(int, error) { time.Sleep(1) })
	derived := promise.Map(p.Future(), func(int) ([]byte, error) { return os.ReadFile("a") })
	promise.Finally(scheduled.Timeout(e, derived, 1), func() { time.Sleep(1) })
	promise.Finally(derived.On(e), func() { time.Sleep(1) }) // want `time.Sleep blocks`
	given.On(nil).OnComplete(func(int, error) { time.Sleep(1) })
	promise.Repeat(nil, func() *promise.Future[bool] { time.Sleep(1); return nil })
	promise.Finally(e.Terminated(), func() { time.Sleep(1) })
}
