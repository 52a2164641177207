//go:build !eddy_portable

package netpoll

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// aboutToDoze returns an epoll whose bell is set for after.
func aboutToDoze(t *testing.T, after time.Duration) *epoll {
	s, err := newEpoll()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.close()) })
	e, ok := s.(*epoll)
	require.True(t, ok)
	require.True(t, e.hangBell())
	require.NoError(t, e.dozer.set(after))
	e.dozer.brisk, e.dozer.spell = true, begun
	return e
}

// Guarantee C12. A lost wake-up hangs the test.
func TestAWakeEndsADozeOrPreventsIt(t *testing.T) {
	e, into := aboutToDoze(t, time.Hour), make([]event, 4)
	go func() {
		for !e.dozer.dozing.Load() {
			runtime.Gosched()
		}
		e.wake()
	}()
	for range 2 {
		n, err := e.doze(into)
		require.NoError(t, err)
		assert.Zero(t, n)
	}
}

func TestTheBellEndsASpellOfDozesAndIsNoEvent(t *testing.T) {
	e := aboutToDoze(t, longestDoze)
	for e.dozer.spell != over { // a signal may end a doze too
		n, err := e.doze(make([]event, 4))
		require.NoError(t, err)
		assert.Zero(t, n)
	}
	assert.False(t, e.mayDoze(-1))
}

func TestALoopDoesNotDozePastATimerOrAfterALongSleep(t *testing.T) {
	e := aboutToDoze(t, time.Hour)
	assert.False(t, e.mayDoze(longestDoze))
	e.dozer.brisk = false
	assert.False(t, e.mayDoze(-1))
}
