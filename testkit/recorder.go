package testkit

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/core/site"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/promise"
)

// A recorder is the testing.TB of one run. It keeps the run's fate from the real test, which is left with what has no
// bearing on that: Name, TempDir, Setenv and the like.
type recorder struct {
	testing.TB
	onFail func()
	muted  *atomic.Bool // the run is over, and what is unwound now has no say in it; or nil
	enter  func()       // is called on each goroutine of the test; or nil
	blocks bool         // the test may wait, since something steps for it
	silent bool         // nobody is going to read the log, and its lock would order those who write it

	mu       sync.Mutex
	log      strings.Builder
	helpers  map[string]bool
	failed   bool
	failedAt string // the site of the first failure, which tells one failure from another
	skipped  bool
	cleanups []func()
	ctx      context.Context
	cancel   context.CancelFunc
}

// run calls body and then the cleanups, each as the only thing on its goroutine, so that FailNow ends no more.
func (r *recorder) run(body func()) {
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.call(body)
	r.cancel()
	for fn := r.lastCleanup(); fn != nil; fn = r.lastCleanup() {
		r.call(fn)
	}
}

func (r *recorder) call(fn func()) {
	isolate(func() {
		if r.enter != nil {
			r.enter()
		}
		if !r.blocks {
			goroutine.Enter(new(goroutine.Local)) // a call that would wait for the simulation gets ErrWouldBlock, and does not hang
			defer goroutine.Leave()
		}
		trap.Run(fn, func(fault *promise.PanicError) {
			switch {
			case fault.Value != nil:
				r.Errorf("panic: %v\n%s", fault.Value, fault.Stack)
			case !r.Failed() && !r.Skipped():
				r.Error("the test called runtime.Goexit, or stopped the outer test: use the t that the body is given")
			}
		})
	})
}

func (r *recorder) lastCleanup() (fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.cleanups) - 1; last >= 0 {
		fn, r.cleanups = r.cleanups[last], r.cleanups[:last]
	}
	return fn
}

func (r *recorder) Cleanup(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, fn)
}

func (r *recorder) Context() context.Context { return r.ctx }

func (r *recorder) Helper() {
	if r.silent {
		return
	}
	var pc [1]uintptr
	runtime.Callers(2, pc[:])
	if f := site.At(pc[0]); f.Line != "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.helpers == nil {
			r.helpers = map[string]bool{}
		}
		r.helpers[f.Function] = true
	}
}

func (r *recorder) isMuted() bool { return r.muted != nil && r.muted.Load() }

func (r *recorder) print(text func() string) {
	if r.silent || r.isMuted() {
		return
	}
	line := withoutPlumbing(text())
	r.mu.Lock()
	defer r.mu.Unlock()
	if f, _ := userFrame(r.helpers); f.Line != "" {
		line = f.Line + ": " + line
	}
	r.log.WriteString(strings.TrimRight(line, "\n") + "\n")
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *recorder) Output() io.Writer { return r }

func (r *recorder) Fail() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.failed && !r.isMuted() {
		f, _ := userFrame(r.helpers)
		r.failed, r.failedAt = true, f.Line
		r.onFail()
	}
}

func (r *recorder) FailNow() {
	r.Fail()
	runtime.Goexit()
}

func (r *recorder) Failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed
}

func (r *recorder) SkipNow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skipped = true
	runtime.Goexit()
}

func (r *recorder) Skipped() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.skipped
}

func (r *recorder) Log(args ...any) { r.print(func() string { return fmt.Sprintln(args...) }) }

func (r *recorder) Logf(format string, args ...any) {
	r.print(func() string { return fmt.Sprintf(format, args...) })
}

func (r *recorder) Error(args ...any)                 { r.Log(args...); r.Fail() }
func (r *recorder) Errorf(format string, args ...any) { r.Logf(format, args...); r.Fail() }
func (r *recorder) Fatal(args ...any)                 { r.Log(args...); r.FailNow() }
func (r *recorder) Fatalf(format string, args ...any) { r.Logf(format, args...); r.FailNow() }
func (r *recorder) Skip(args ...any)                  { r.Log(args...); r.SkipNow() }
func (r *recorder) Skipf(format string, args ...any)  { r.Logf(format, args...); r.SkipNow() }
