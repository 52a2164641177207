package main

import (
	"context"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// asProgram, in the environment, makes the test binary run main.
const asProgram = "JOBS_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func TestServiceUnderVirtualTime(t *testing.T) {
	const stopped = "stopped, 0 scans abandoned"
	for name, tc := range map[string]struct {
		measure func(ctx context.Context, call int64) (int64, error)
		runFor  time.Duration
		want    []string
	}{
		"repeats and summarizes": {
			func(_ context.Context, call int64) (int64, error) { return call, nil },
			5*time.Minute + time.Second,
			[]string{
				"d: 1 bytes", "d: 2 bytes", "d: 3 bytes", "d: 4 bytes", "d: 5 bytes", "5 scans done, 0 failed",
				"d: 6 bytes", "shutting down", "6 scans done, 0 failed", stopped,
			},
		},
		"retries, even while shutting down": {
			func(_ context.Context, call int64) (int64, error) {
				if call < 3 {
					return 0, errors.New("busy")
				}
				return call, nil
			},
			time.Millisecond,
			[]string{"shutting down", "d: 3 bytes", "1 scans done, 0 failed", stopped},
		},
		"times out, and never overlaps scans": {
			func(ctx context.Context, call int64) (int64, error) {
				if call <= 3 {
					<-ctx.Done()
				}
				return call, ctx.Err()
			},
			2*time.Minute + time.Second,
			[]string{
				"d: scheduled: timeout: context deadline exceeded", "d: 4 bytes",
				"shutting down", "1 scans done, 1 failed", stopped,
			},
		},
		"waits for the scan under way": {
			func(ctx context.Context, _ int64) (int64, error) {
				time.Sleep(10 * time.Second)
				return 7, ctx.Err()
			},
			time.Second,
			[]string{"shutting down", "d: 7 bytes", "1 scans done, 0 failed", stopped},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), tc.runFor)
				defer cancel()
				var out strings.Builder
				var calls atomic.Int64
				require.NoError(t, run(ctx, config{
					dirs: []string{"d"}, every: time.Minute, timeout: 30 * time.Second, log: log.New(&out, "", 0),
					measure: func(ctx context.Context, _ string) (int64, error) { return tc.measure(ctx, calls.Add(1)) },
				}))
				assert.Equal(t, tc.want, strings.Split(strings.TrimSpace(out.String()), "\n"))
			})
		})
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), configure([]string{"-every", "0"})), "-every 0s")
	assert.ErrorContains(t, run(t.Context(), configure([]string{"-timeout", "-1s"})), "-timeout -1s")
}

// sampleDir returns a directory with 8 bytes under it.
func sampleDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a"), []byte("abc"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sub", "b"), []byte("defgh"), 0o600))
	return dir
}

func TestSizeOfAddsUpFilesAndStopsAtAnError(t *testing.T) {
	dir := sampleDir(t)
	size, err := sizeOf(t.Context(), dir)
	require.NoError(t, err)
	assert.EqualValues(t, 8, size)

	_, err = sizeOf(t.Context(), filepath.Join(dir, "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = sizeOf(ctx, dir)
	assert.ErrorIs(t, err, context.Canceled)
}
