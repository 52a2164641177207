package executor_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/executor"
)

// threadName returns what top -H shows for a thread, or nothing if it has ended.
func threadName(tid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/comm", tid))
	return strings.TrimSpace(string(name))
}

func affinity(t *testing.T, tid int) (set unix.CPUSet) {
	t.Helper()
	require.NoError(t, unix.SchedGetaffinity(tid, &set))
	return set
}

// Guarantee E1.
func TestTheThreadStaysTheSameThroughBlockingAndSleep(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		tid := on(t, e, unix.Gettid)
		assert.NotEqual(t, os.Getpid(), tid)
		for range 50 {
			require.NoError(t, e.Execute(func() { time.Sleep(time.Second) }))
			for range 4 {
				go func() { assert.NotEqual(t, tid, unix.Gettid()) }()
			}
			pass(time.Minute)
			require.Equal(t, tid, on(t, e, unix.Gettid))
		}
	})
}

func TestTheThreadHasTheNameOnlyWhileItServes(t *testing.T) {
	e := newExecutor(t, executor.Config{Name: "billing"})
	tid := on(t, e, unix.Gettid)
	assert.Equal(t, "billing", threadName(tid))
	require.NoError(t, e.Shutdown(t.Context()))
	assert.NotEqual(t, "billing", threadName(tid))
}

// Guarantee E1.
func TestEachThreadIsNamedPinnedAndPreparedAndEndsWithItsGoroutine(t *testing.T) {
	allowed, cpu := affinity(t, os.Getpid()), 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	var pinned unix.CPUSet
	pinned.Set(cpu)

	var prepared journal[int]
	e := newExecutor(t, executor.Config{
		Name: "pinned", CPUs: []int{cpu}, OnPanic: func(error) {}, OnThread: func() { prepared.add(unix.Gettid()) },
	})
	for i := range 2 {
		tid := on(t, e, unix.Gettid)
		require.Len(t, prepared.all(), i+1)
		assert.Equal(t, tid, prepared.all()[i])
		assert.Equal(t, "pinned", threadName(tid))
		assert.Equal(t, pinned, affinity(t, tid))
		require.NoError(t, e.Execute(runtime.Goexit))
	}
	require.NoError(t, e.Shutdown(t.Context()))
	for _, tid := range prepared.all() {
		assert.Eventually(t, func() bool { return threadName(tid) == "" }, time.Minute, time.Millisecond)
	}
	assert.Equal(t, allowed, affinity(t, os.Getpid()))
}

func TestACPUThatTheProcessCannotUseIsNamed(t *testing.T) {
	assert.ErrorContains(t, errOf(executor.New(executor.Config{CPUs: []int{1 << 20}})), "Config.CPUs: CPU 1048576")
}
