// Package ignore has findings that are silenced, and some that are not.
package ignore

import (
	"os"
	"time"

	"github.com/eddy/eddy/executor"
)

func load() {
	os.ReadFile("a") //eddyvet:ignore it is on a RAM disk
}

func pause() { time.Sleep(1) }

func silenced(e *executor.Executor) {
	e.Execute(func() {
		load()
		//eddyvet:ignore this stall is on purpose
		pause()
		time.Sleep(1) //eddyvet:ignore so is this
		pause()       // want `time.Sleep`
		//eddyvet:ignore // want `has no reason`
		time.Sleep(1) // want `time.Sleep`
	})
	e.Hold() //eddyvet:ignore the shutdown is meant to time out
}
