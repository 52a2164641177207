package thread

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

// fromMain receives the thread that Lock chose when it was called on the main one.
var fromMain = make(chan int, 1)

// Only init is sure to run on the main thread.
func init() {
	Lock(func() {
		defer runtime.UnlockOSThread()
		fromMain <- unix.Gettid()
	})
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onOwnThread runs fn on a thread that ends with it.
func onOwnThread(fn func()) {
	done := make(chan struct{})
	go Lock(func() {
		defer close(done)
		fn()
	})
	<-done
}

func TestLockLeavesTheMainThreadAlone(t *testing.T) {
	tid := <-fromMain
	fromMain <- tid // for a repeated run
	assert.NotEqual(t, os.Getpid(), tid)
}

// Guarantee E1.
func TestLockKeepsOtherGoroutinesOffTheThread(t *testing.T) {
	onOwnThread(func() {
		tid, others := unix.Gettid(), make(chan int)
		for range 100 {
			go func() { others <- unix.Gettid() }()
			assert.NotEqual(t, tid, <-others)
			Yield()
			assert.Equal(t, tid, unix.Gettid())
		}
	})
}

func TestSetNameKeepsBothEndsOfALongNameAndCanBeUndone(t *testing.T) {
	current := func() string {
		var n name
		n.prctl(unix.PR_GET_NAME)
		return unix.ByteSliceToString(n[:])
	}
	onOwnThread(func() {
		original := current()
		for given, want := range map[string]string{
			"short": "short", "exactly-fifteen": "exactly-fifteen", "billing-workers-pool-12": "billing-worl-12",
		} {
			restore := SetName(given)
			assert.Equal(t, want, current())
			restore()
			assert.Equal(t, original, current())
		}
	})
}

func TestPinTakesTheCPUsThatCheckCPUsAllows(t *testing.T) {
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(os.Getpid(), &allowed))
	onOwnThread(func() {
		for cpu := -1; cpu <= 1024; cpu++ {
			if cpu < 0 || !allowed.IsSet(cpu) {
				assert.ErrorContains(t, CheckCPUs([]int{cpu}), "that this process may use")
				continue
			}
			assert.NoError(t, CheckCPUs([]int{cpu}))
			assert.NoError(t, Pin([]int{cpu}))
			var want, got unix.CPUSet
			want.Set(cpu)
			assert.NoError(t, unix.SchedGetaffinity(0, &got))
			assert.Equal(t, want, got)
		}
		assert.ErrorIs(t, Pin(nil), unix.EINVAL)
	})
}
