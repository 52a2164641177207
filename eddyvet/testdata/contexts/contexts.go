// Package contexts has the ways in which a function gets to an executor, and helpers that are called from both sides.
package contexts

import (
	"os"
	"sync"
	"time"

	"github.com/eddy/eddy/executor"
)

type store struct {
	e    *executor.Executor
	wg   sync.WaitGroup
	task func()
	hook func()
}

func (s *store) save()  { s.write() }
func (s *store) write() { os.WriteFile("a", nil, 0o600) }

func throughHelpers(s *store) {
	s.save()
	s.e.Execute(func() {
		s.save() // want `^os.WriteFile \(contexts.go:\d+, through store.save → store.write\) blocks the executor`
		s.save() // want `os.WriteFile`
		go s.save()
		ping(3)        // want `time.Sleep .*through ping → pong`
		generic[int]() // want `through generic`
	})
}

func ping(n int) { pong(n) }

func pong(n int) {
	ping(n - 1)
	time.Sleep(1)
}

func generic[T any]() { time.Sleep(1) }

func named()            { time.Sleep(1) } // want `time.Sleep`
func (*store) method()  { time.Sleep(1) } // want `time.Sleep`
func (*store) field()   { time.Sleep(1) } // want `time.Sleep`
func (*store) message() { time.Sleep(1) } // want `time.Sleep`

func factory() func() {
	return func() { time.Sleep(1) } // want `time.Sleep`
}

func values(s *store, a *executor.Actor[store]) {
	s.e.Execute(named)
	s.e.AfterTurn(named)
	s.e.Execute(s.method)
	s.e.Execute(s.wg.Wait) // want `sync.WaitGroup.Wait blocks`
	s.e.Execute(factory())
	a.Tell((*store).message)
	s.task = s.field
	s.e.Execute(s.task)

	once := func() { time.Sleep(1) } // want `time.Sleep`
	s.e.Execute(once)
	var again func()
	again = func() {
		time.Sleep(1) // want `time.Sleep`
		s.e.Schedule(1, again)
	}
	s.e.Execute(again)

	twice := func() { time.Sleep(1) }
	go twice()
	twice = func() {}
	s.e.Execute(twice)

	slow, quick := &store{hook: func() { time.Sleep(1) }}, &store{hook: func() {}}
	go slow.hook()
	s.e.Execute(quick.hook)
}

func (s *store) post(task func())    { s.e.Execute(task) }
func (s *store) wrapped(task func()) { s.e.Execute(func() { task() }) }
func timed(task func())              { task() }

func logged(task func()) func() { return func() { task() } }

func (s *store) either(slow bool, task func()) {
	if slow {
		go task()
	} else {
		s.e.Execute(task)
	}
}

func wrappers(s *store, once *sync.Once) {
	s.post(func() { time.Sleep(1) })              // want `^time.Sleep blocks`
	s.wrapped(func() { time.Sleep(1) })           // want `^time.Sleep blocks`
	s.e.Execute(logged(func() { time.Sleep(1) })) // want `^time.Sleep blocks`
	s.either(true, func() { time.Sleep(1) })
	timed(func() { time.Sleep(1) })
	s.e.Execute(func() {
		timed(func() {})
		timed(func() {
			time.Sleep(1) // want `^time.Sleep blocks`
		})
		once.Do(s.write) // want `through store.write`
		_ = func() { time.Sleep(1) }
	})
}

type mode int

const (
	background mode = iota
	foreground
)

func (s *store) flush(wait bool) {
	if !wait {
		return
	}
	s.wg.Wait()
}

func (s *store) stop(m mode, done chan int) {
	switch m {
	case foreground:
		s.wg.Wait()
	case background:
	}
	if done != nil {
		<-done
	}
}

func (s *store) sync() {
	if s.e.InLoop() {
		return
	}
	s.wg.Wait()
}

func byArgument(s *store, done chan int) {
	s.e.Execute(func() {
		s.flush(false)
		s.flush(true) // want `WaitGroup.Wait`
		s.stop(background, nil)
		s.stop(foreground, nil)  // want `WaitGroup.Wait`
		s.stop(background, done) // want `a receive`
		s.sync()
		if inside := s.e.InLoop(); !inside && done != nil {
			<-done
		}
	})
}
