package intests

import (
	"testing"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

func TestStall(t *testing.T) {
	var e *executor.Executor
	e.Execute(func() {
		time.Sleep(time.Second)
		scheduled.Sleep(e, time.Second).Await(t.Context()) // want `cannot wait`
	})
}
