package fit

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

const (
	// patience bounds what is expected to end.
	patience = 30 * time.Second

	// brief ends a call that cannot succeed, so no outcome depends on its length.
	brief = 50 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func newLoop(t *testing.T) *loop.Loop {
	l, err := loop.New(loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Shutdown(bounded(t))) })
	return l
}

func inRoutine(t *testing.T, l *loop.Loop, use func(context.Context) error) error {
	ctx := bounded(t)
	_, err := executor.Spawn(ctx, l, use).Await(ctx)
	return err
}

// offTheLoop runs a use in both of the ways that always work.
func offTheLoop(t *testing.T, use func(context.Context, *testing.T, *loop.Loop) error) {
	t.Run("Block", func(t *testing.T) {
		l := newLoop(t)
		require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
			_, err := executor.Block(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, use(ctx, t, l) })
			return err
		}))
	})
	t.Run("goroutine", func(t *testing.T) { require.NoError(t, use(bounded(t), t, newLoop(t))) })
}

// holdsTheLoop makes a call in a routine, with a task queued behind it. The call must last until its timeout, and the
// task, which would run if the routine were suspended, must not run meanwhile.
func holdsTheLoop(t *testing.T, l *loop.Loop, call func(context.Context) error) {
	require.NoError(t, inRoutine(t, l, func(ctx context.Context) error {
		ran := false
		if err := l.Execute(func() { ran = true }); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, brief)
		defer cancel()
		deadline, _ := ctx.Deadline()
		err := call(ctx)
		assert.Error(t, err)
		assert.False(t, time.Now().Before(deadline), "the call failed before its timeout: %v", err)
		assert.False(t, ran, "the loop went on")
		return nil
	}))
}

// together runs each function on a goroutine.
func together(fns ...func() error) error {
	errs := make([]error, len(fns))
	var wg sync.WaitGroup
	for i, fn := range fns {
		wg.Go(func() { errs[i] = fn() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// listen serves each connection on a goroutine, with package net alone, and returns the address.
func listen(t *testing.T, serve func(net.Conn)) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			nc, err := ln.Accept()
			if err != nil {
				return
			}
			wg.Go(func() {
				defer nc.Close()
				assert.NoError(t, nc.SetDeadline(time.Now().Add(patience)))
				serve(nc)
			})
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, ln.Close())
		wg.Wait()
	})
	return ln.Addr().String()
}
