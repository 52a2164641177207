package stuck

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

// await returns the next line that has part in it. A busy machine may cause others.
func (l lines) await(t *testing.T, part string) string {
	for limit := time.After(time.Minute); ; {
		select {
		case line := <-l:
			if strings.Contains(line, part) {
				return line
			}
		case <-limit:
			require.FailNow(t, "nothing was logged", part)
		}
	}
}

func start(t *testing.T, threshold time.Duration) (*executor.Executor, lines) {
	log := make(lines, 100)
	e, err := executor.New(executor.Config{Name: "shop", StallThreshold: threshold, Logger: slog.New(slog.NewTextHandler(log, nil))})
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = e.ShutdownNow().Await(context.Background()) })
	return e, log
}

func dump(t *testing.T, e *executor.Executor) string {
	var text strings.Builder
	require.NoError(t, executor.Dump(&text, e))
	return text.String()
}

// Guarantee E9.
func TestALockThatIsHeldAcrossAWait(t *testing.T) {
	e, log := start(t, 200*time.Millisecond)
	var mu sync.Mutex
	defer mu.Unlock() // for the first routine, which cannot
	call := func(wait func() error) error {
		mu.Lock()
		return wait() //eddyvet:ignore it is the mistake that this test shows
	}
	reply := promise.New[int](e).Future()
	for range 2 {
		executor.Spawn(t.Context(), e, func(ctx context.Context) error { return refresh(ctx, call, reply) })
	}
	line := log.await(t, "[sync.Mutex.Lock")
	assert.Contains(t, line, `msg="eddy: a callback is stalling its executor" executor=shop`)
	assert.Contains(t, line, `advice="it waits for a lock, which a suspended routine may hold, and then it waits for ever; hold an executor.Mutex across a wait, and call a library that has locks of its own in executor.Block"`)
	assert.Regexp(t, `routines="1 × stuck\.\S+ \(stuck\.go:18\) < `, line)
	text := dump(t, e)
	assert.Contains(t, text, "no answer; it is stuck or far behind")
	assert.Contains(t, text, "stuck.refresh (stuck.go:17)")
}

func TestARoutineThatWaitsForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := start(t, 0)
		payment := promise.New[int](e).Future()
		for range 3 {
			executor.Spawn(t.Context(), e, func(ctx context.Context) error { return checkOut(ctx, payment) })
			time.Sleep(10 * time.Minute)
		}
		assert.Equal(t, `executor "shop": Running; 0 tasks queued, 3 routines, 0 timers
  routines:
    3 × stuck.checkOut (stuck.go:25) < stuck.TestARoutineThatWaitsForEver.func1.1 (stuck_test.go:89), for up to 30m0s
`, dump(t, e))
	})
}

func TestABacklogBehindOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := start(t, 0)
		store, err := executor.NewSemaphore(1)
		require.NoError(t, err)
		require.True(t, store.TryAcquire(1))
		devices, err := executor.NewDirectory(e, executor.DirectoryConfig[int]{
			Name: "devices", Init: func(context.Context, string, *executor.Actor[int]) (*int, error) { return new(int), nil },
		})
		require.NoError(t, err)
		require.NoError(t, devices.TellAsync(t.Context(), "pump-7", func(ctx context.Context, _ *int) error { return upload(ctx, store) }))
		for range 5000 {
			require.NoError(t, devices.Tell("pump-7", func(readings *int) { *readings++ }))
		}
		time.Sleep(time.Minute)
		assert.Equal(t, `executor "shop": Running; 5000 tasks queued, 1 routines, 0 timers
  routines:
    1 × stuck.upload (stuck.go:31) < stuck.TestABacklogBehindOneKey.func1.2 (stuck_test.go:109), for up to 1m0s
  mailboxes:
    5000 messages wait for actor "devices/pump-7", which has been busy for 1m0s
  waiting:
    1 × semaphore or mutex with 1 of 1 permits taken, and 1 waiting
`, dump(t, e))
		store.Release(1)
		assert.NoError(t, e.Shutdown(t.Context()))
	})
}

// Guarantee E9.
func TestAHotCallback(t *testing.T) {
	e, log := start(t, 200*time.Millisecond)
	var enough atomic.Bool
	defer enough.Store(true)
	executor.Submit(e, func() ([sha256.Size]byte, error) {
		return stretch([sha256.Size]byte{}, func() bool { return !enough.Load() }), nil
	})
	line := log.await(t, "stuck.stretch(")
	assert.Contains(t, line, `msg="eddy: a callback is stalling its executor" executor=shop for=200ms`)
	assert.NotContains(t, line, "advice")
}
