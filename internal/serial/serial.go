// Package serial runs the listeners that have no executor to run on.
package serial

import "sync"

// A Queue runs tasks one at a time and in order, on a goroutine that exists only while there are some.
type Queue struct {
	Go   func(fn func())   // starts the goroutine; nil is a go statement
	Call func(task func()) // runs a task and contains its panic; required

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
	goexit := true
	defer func() {
		if goexit {
			q.start()
		}
	}()
	for task := q.next(); task != nil; task = q.next() {
		q.Call(task)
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
