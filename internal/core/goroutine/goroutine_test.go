package goroutine_test

import (
	"fmt"
	"iter"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/core/goroutine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// descend calls fn that many frames down.
func descend(frames int, fn func()) {
	if frames == 0 {
		fn()
		return
	}
	descend(frames-1, fn)
}

// Guarantee E8.
func TestLiveGoroutinesHaveDistinctAndLastingIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 50
		ids, gate := make(chan goroutine.ID), make(chan struct{})
		for range n {
			go func() {
				id := goroutine.Current()
				ids <- id
				<-gate
				descend(1000, func() { assert.Equal(t, id, goroutine.Current(), "after parking, on a larger stack") })
			}()
		}
		seen := map[goroutine.ID]bool{goroutine.Current(): true}
		for range n {
			seen[<-ids] = true
		}
		close(gate)
		assert.Len(t, seen, n+1)
		assert.NotContains(t, seen, goroutine.ID(0))
	})
}

// Guarantee P4.
func TestOnlyTheGoroutineThatEnteredIsOnAnExecutor(t *testing.T) {
	assert.False(t, goroutine.OnExecutor())
	goroutine.Enter(new(goroutine.Local))
	var wg sync.WaitGroup
	wg.Go(func() {
		assert.False(t, goroutine.OnExecutor())
		goroutine.Leave()
	})
	wg.Wait()
	assert.True(t, goroutine.OnExecutor())
	goroutine.Leave()
	assert.False(t, goroutine.OnExecutor())
}

func stuck(number *uint64, gate chan struct{}) {
	*number = goroutine.Number()
	<-gate
}

func TestStackFindsOneGoroutineAmongMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		for range 100 { // more traces than the first buffer holds
			go descend(30, func() { <-gate })
		}
		var number uint64
		go stuck(&number, gate)
		synctest.Wait()
		assert.Equal(t, 1<<16, runtime.Stack(make([]byte, 1<<16), true))

		trace := string(goroutine.Stack(number))
		assert.True(t, strings.HasPrefix(trace, fmt.Sprintf("goroutine %d [", number)), trace)
		assert.Contains(t, trace, "goroutine_test.stuck")
		assert.NotContains(t, trace, "descend")
		assert.Nil(t, goroutine.Stack(1<<60), "there is no such goroutine")
		close(gate)
	})
}

// Guarantee E8.
func TestAThreadThatItsExecutorHasLeftMarksNoOtherGoroutine(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	local := new(goroutine.Local)
	defer goroutine.EnterThread(local)()
	assert.Nil(t, goroutine.Find(), "this goroutine has the thread, and is not the executor's")

	next, stop := iter.Pull(func(yield func(*goroutine.Local) bool) { yield(goroutine.Find()) })
	defer stop()
	found, _ := next()
	assert.Equal(t, runtime.GOOS == "linux", found == local)
}
