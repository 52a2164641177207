//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// onVirtualKqueue runs test under virtual time. Its wait checks how long a Wait takes, and whether it finds anything.
func onVirtualKqueue(t *testing.T, test func(t *testing.T, p *Poller[FD], k *scriptedKernel, wait waitCheck)) {
	synctest.Test(t, func(t *testing.T) {
		p, k := scriptedPoller(t)
		test(t, p, k, func(timeout, takes time.Duration) bool {
			t.Helper()
			start := time.Now()
			found, err := p.Wait(timeout)
			require.NoError(t, err)
			assert.Equal(t, takes, time.Since(start))
			return found
		})
	})
}

type waitCheck func(timeout, takes time.Duration) (found bool)

func TestKqueueWaitsForAnEventOrTheTimeout(t *testing.T) {
	onVirtualKqueue(t, func(t *testing.T, p *Poller[FD], k *scriptedKernel, wait waitCheck) {
		addScripted(t, p, 5, Readable)
		assert.False(t, wait(time.Microsecond, time.Microsecond))
		assert.False(t, wait(math.MaxInt64, 24*time.Hour))
		time.AfterFunc(100*time.Hour, func() { k.ready(5, Readable) })
		assert.True(t, wait(-1, 100*time.Hour))
	})
}

// Guarantee C8.
func TestKqueueWaitsOutTheRestOfItsTimeoutAfterASignal(t *testing.T) {
	onVirtualKqueue(t, func(t *testing.T, p *Poller[FD], k *scriptedKernel, wait waitCheck) {
		time.AfterFunc(3*time.Second, func() { k.failWait(unix.EINTR) })
		wait(10*time.Second, 10*time.Second)
		time.AfterFunc(time.Second, func() { k.failWait(unix.EINTR) })
		time.AfterFunc(time.Minute, p.Wake)
		wait(-1, time.Minute)
		assert.Equal(t, []time.Duration{10 * time.Second, 7 * time.Second, -1, -1}, k.timeouts)
		assert.Zero(t, p.Rebuilds())
	})
}

// Guarantee E7.
func TestKqueueIsTriggeredOnceWhenAsleepAndNeverWhenAwake(t *testing.T) {
	onVirtualKqueue(t, func(t *testing.T, p *Poller[FD], k *scriptedKernel, wait waitCheck) {
		p.Wake()
		assert.Empty(t, pollScripted(t, p)) // which must not swallow it
		wait(time.Hour, 0)
		assert.Zero(t, k.triggers)

		k.collected = p.Wake
		time.AfterFunc(time.Second, p.Wake)
		wait(time.Hour, time.Second)
		assert.Equal(t, 1, k.triggers)
		wait(time.Hour, time.Hour)
	})
}

func TestKqueueWakesForABrokenPipeThatIsAddedWhileItSleeps(t *testing.T) {
	onVirtualKqueue(t, func(t *testing.T, p *Poller[FD], k *scriptedKernel, wait waitCheck) {
		k.refusals[noteKey{5, writeFilter}] = unix.EPIPE
		time.AfterFunc(time.Second, func() { addScripted(t, p, 5, Writable) })
		wait(time.Hour, time.Second)
		assert.True(t, wait(time.Hour, 0))
	})
}

// Guarantee C12.
func TestKqueueKeepsAWakeUpThroughARebuild(t *testing.T) {
	onVirtualKqueue(t, func(t *testing.T, p *Poller[FD], _ *scriptedKernel, wait waitCheck) {
		p.Wake()
		require.NoError(t, p.Rebuild())
		wait(time.Hour, 0)
		time.AfterFunc(time.Second, p.Wake)
		wait(time.Hour, time.Second)
	})
}

// Guarantee C12.
func TestKqueueIsReplacedWhenItsWaitFails(t *testing.T) {
	for errno, rebuilds := range map[unix.Errno]uint64{unix.EBADF: 1, unix.ETIMEDOUT: 0} {
		p, k := scriptedPoller(t)
		addScripted(t, p, 5, Readable)
		k.ready(5, Readable)
		k.failWait(errno)
		assert.Empty(t, pollScripted(t, p))
		assert.Equal(t, readiness{5: Readable}, pollScripted(t, p))
		assert.Equal(t, rebuilds, p.Rebuilds(), "after %v", errno)
	}
}

func TestKqueueLosesNoWakeUpInARace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if both sides wait for good
		p, _ := scriptedPoller(t)
		const rounds = 2000
		var work atomic.Bool
		taken := make(chan struct{})
		go func() {
			for range rounds {
				work.Store(true)
				p.Wake()
				<-taken
			}
		}()
		for range rounds {
			for !work.Swap(false) {
				_, err := p.Wait(-1)
				require.NoError(t, err)
			}
			taken <- struct{}{}
		}
	})
}
