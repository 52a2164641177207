package executor_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
)

// The one caller never brings the tasks for which a sleeping executor waits in a crowd. A lost wake-up hangs the test.
//
// Guarantee E7.
func TestALoneCallerIsServedAmongACrowdThatBringsNoTasks(t *testing.T) {
	e, over := newExecutor(t, executor.Config{}), make(chan struct{})
	var crowd sync.WaitGroup
	for range 8 * runtime.GOMAXPROCS(0) {
		crowd.Go(func() {
			for {
				select {
				case <-over:
					return
				default:
					runtime.Gosched()
				}
			}
		})
	}
	for i := range 2000 {
		assert.Equal(t, i, on(t, e, func() int { return i }))
	}
	close(over)
	crowd.Wait()
}
