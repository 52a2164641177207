package promise_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	future = promise.Future[int]
	source = promise.Promise[int]
)

var errBoom, errOther = errors.New("boom"), errors.New("other")

// start returns an executor that is shut down with the test. A panic on it fails the test, unless cfg expects one.
func start(t *testing.T, cfg executor.Config) *executor.Executor {
	t.Helper()
	if cfg.OnPanic == nil {
		cfg.OnPanic = func(err error) { t.Errorf("unexpected: %v", err) }
	}
	e, err := executor.New(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Shutdown(context.Background())) })
	return e
}

// bubble runs body with an executor, under virtual time.
func bubble(t *testing.T, body func(t *testing.T, e *executor.Executor)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { body(t, start(t, executor.Config{})) })
}

// forEach runs a subtest in a bubble for each of cases.
func forEach[C any](t *testing.T, cases map[string]C, body func(t *testing.T, e *executor.Executor, c C)) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, e *executor.Executor) { body(t, e, c) })
		})
	}
}

// hold keeps e inside a task until release is called, so that what is queued meanwhile waits.
func hold(t *testing.T, e *executor.Executor) (release func()) {
	t.Helper()
	gate := make(chan struct{})
	require.NoError(t, e.Execute(func() { <-gate }))
	synctest.Wait()
	return func() {
		close(gate)
		synctest.Wait()
	}
}

// errOf returns f's error once the bubble has come to rest.
func errOf[T any](f *promise.Future[T]) error {
	synctest.Wait()
	_, err := f.Result()
	return err
}

// valueOf returns f's value once the bubble has come to rest.
func valueOf[T any](t *testing.T, f *promise.Future[T]) T {
	t.Helper()
	require.NoError(t, errOf(f))
	v, _ := f.Result()
	return v
}

// links are the ways to derive a future that pass a result on unchanged, and a cancellation back.
var links = map[string]func(*future) *future{
	"Map": func(f *future) *future {
		return promise.Map(f, func(v int) (int, error) { return v, nil })
	},
	"Then": func(f *future) *future {
		ex := f.Executor()
		return promise.Then(f, func(v int) *future { return promise.Resolved(ex, v) })
	},
	"Recover": func(f *future) *future {
		return promise.Recover(f, func(err error) (int, error) { return 0, err })
	},
	"Catch": func(f *future) *future {
		ex := f.Executor()
		return promise.Catch(f, func(err error) *future { return promise.Rejected[int](ex, err) })
	},
	"On":          func(f *future) *future { return f.On(f.Executor()) },
	"WithContext": func(f *future) *future { return promise.WithContext(context.Background(), f) },
}
