// Package serial runs the listeners that have no executor to run on.
package serial

import (
	"fmt"
	"log/slog"
	"sync"

	"github.com/eddy/eddy/internal/core/trap"
)

// A Queue runs tasks one at a time and in order, on a goroutine that exists only while there are some.
// The zero value is ready to use.
type Queue struct {
	Go   func(fn func())   // starts the goroutine; nil is a go statement
	Call func(task func()) // runs a task and contains its panic; nil logs the panic

	mu      sync.Mutex
	tasks   []func()
	running bool
}

// Dispatch queues task.
func (q *Queue) Dispatch(task func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tasks = append(q.tasks, task)
	if !q.running {
		q.running = true
		q.start()
	}
}

func (q *Queue) start() {
	if q.Go != nil {
		q.Go(q.run)
		return
	}
	go q.run()
}

func (q *Queue) run() {
	call := q.Call
	if call == nil {
		call = callAndLog
	}
	goexit := true
	defer func() {
		if goexit {
			q.start()
		}
	}()
	for task := q.next(); task != nil; task = q.next() {
		call(task)
	}
	goexit = false
}

func (q *Queue) next() func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.tasks) == 0 {
		q.tasks, q.running = nil, false
		return nil
	}
	task := q.tasks[0]
	q.tasks[0], q.tasks = nil, q.tasks[1:]
	return task
}

type fault struct {
	Value any
	Stack []byte
	Actor string
}

func callAndLog(task func()) {
	trap.Run(task, func(f *fault) {
		slog.Error("eddy: a listener did not return", "panic", fmt.Sprint(f.Value), "stack", string(f.Stack))
	})
}
