package serial_test

import (
	"log"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/core/serial"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Guarantee P3.
func TestTasksRunOneAtATimeInEachSendersOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const senders, each = 4, 1000
		var q serial.Queue
		var next [senders]int
		total := 0 // unguarded, for the race detector to watch
		var wg sync.WaitGroup
		for sender := range senders {
			wg.Go(func() {
				for i := range each {
					q.Dispatch(func() {
						assert.Equal(t, next[sender], i)
						next[sender]++
						total++
					})
				}
			})
		}
		wg.Wait()
		synctest.Wait()
		assert.Equal(t, senders*each, total)
	})
}

// Guarantee P3.
func TestAGoroutineIsStartedOnlyWhenNoneIsRunning(t *testing.T) {
	var started []func()
	var ran []string
	q := serial.Queue{Go: func(run func()) { started = append(started, run) }}
	q.Dispatch(func() {
		q.Dispatch(func() { ran = append(ran, "nested") })
		ran = append(ran, "first")
	})
	q.Dispatch(func() { ran = append(ran, "second") })
	require.Len(t, started, 1)
	assert.Empty(t, ran)

	started[0]()
	assert.Equal(t, []string{"first", "second", "nested"}, ran)
	assert.Len(t, started, 1)
	q.Dispatch(func() {})
	assert.Len(t, started, 2)
}

// Guarantee P3.
func TestTheQueueCarriesOnAfterGoexit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		q := serial.Queue{Call: func(task func()) {
			calls++
			task()
		}}
		for range 3 {
			q.Dispatch(runtime.Goexit)
		}
		synctest.Wait()
		assert.Equal(t, 3, calls)
	})
}

func TestByDefaultAPanicIsLoggedAndTheNextTaskRuns(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	var q serial.Queue
	next := make(chan struct{})
	q.Dispatch(func() { panic("boom") })
	q.Dispatch(func() { close(next) })
	<-next
	assert.Contains(t, logged.String(), "panic=boom")
}
