package executor_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

var identityRounds = flag.Int("identity", 20, "how often the test of InLoop stops the world")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

// faults are the ways in which a callback can fail to return, with the PanicError.Value of each.
var faults = []struct {
	name  string
	raise func()
	value error
}{
	{"panic", func() { panic(errBoom) }, errBoom},
	{"Goexit", runtime.Goexit, nil},
}

func nothing() {}

func one() (int, error) { return 1, nil }

// newExecutor returns an executor that ends with the test. Unless cfg says where panics go, they fail the test.
func newExecutor(t *testing.T, cfg executor.Config) *executor.Executor {
	t.Helper()
	if cfg.OnPanic == nil && cfg.Logger == nil {
		cfg.OnPanic = func(err error) { t.Errorf("unexpected: %v", err) }
	}
	e, err := executor.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { <-e.ShutdownNow().Done() })
	return e
}

// bubble runs body with an executor, under virtual time.
func bubble(t *testing.T, cfg executor.Config, body func(t *testing.T, e *executor.Executor)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { body(t, newExecutor(t, cfg)) })
}

// occupy holds e in a task until release is called, or the test ends.
func occupy(t *testing.T, e *executor.Executor) (release func()) {
	t.Helper()
	started, released := make(chan struct{}), make(chan struct{})
	require.NoError(t, e.Execute(func() {
		close(started)
		<-released
	}))
	<-started
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

// on returns what fn gives on e.
func on[T any](t *testing.T, e *executor.Executor, fn func() T) T {
	t.Helper()
	return value(t, executor.Submit(e, func() (T, error) { return fn(), nil }))
}

// value waits for f, which must succeed.
func value[T any](t *testing.T, f *promise.Future[T]) T {
	t.Helper()
	v, err := f.Await(context.Background())
	require.NoError(t, err)
	return v
}

// failure waits for f, and returns its error.
func failure[T any](f *promise.Future[T]) error {
	_, err := f.Await(context.Background())
	return err
}

// errOf returns the error of a call with two results.
func errOf[T any](_ T, err error) error { return err }

// pass moves virtual time on by d, and lets everything that was due finish.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// reportOf waits for a shutdown that may fail, but only for what its report has too.
func reportOf(t *testing.T, f *promise.Future[executor.Report]) executor.Report {
	t.Helper()
	report, err := f.Await(context.Background())
	if err != nil {
		require.ErrorIs(t, err, executor.ErrCutShort)
		require.NotZero(t, report, err)
	}
	return report
}

// terminatesAfter checks that e terminates in exactly d, and returns its report.
func terminatesAfter(t *testing.T, e *executor.Executor, d time.Duration) executor.Report {
	t.Helper()
	start := time.Now()
	report := reportOf(t, e.Terminated())
	assert.Equal(t, d, time.Since(start))
	assert.Equal(t, executor.Terminated, e.State())
	return report
}

// A journal records what happens on any goroutine.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

// task returns a task that records entry.
func (j *journal[T]) task(entry T) func() { return func() { j.add(entry) } }

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// settled returns the entries once the bubble has come to rest.
func (j *journal[T]) settled() []T {
	synctest.Wait()
	return j.all()
}

// A logbook keeps the records of a logger, one entry each.
type logbook struct{ journal[string] }

func (l *logbook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logbook) Write(p []byte) (int, error) {
	l.add(strings.TrimSpace(string(p)))
	return len(p), nil
}

// upTo returns 0 to n-1.
func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// stamp returns text with the virtual time since start.
func stamp(text string, start time.Time) string { return fmt.Sprint(text, " at ", time.Since(start)) }
