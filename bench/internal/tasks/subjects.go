//go:build linux

// Package tasks has the workloads that run within one process: tasks, futures, actors, routines, timers and wake-ups.
//
// A process makes one measurement and exits, so nothing here is shut down, and a task that is refused panics.
package tasks

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// The subjects.
const (
	Executor         = "eddy executor"
	Loop             = "eddy loop"
	ExecutorNoSpin   = "eddy executor, no spin"
	LoopNoSpin       = "eddy loop, no spin"
	ExecutorUnlocked = "eddy executor, Unlocked"
	LoopUnlocked     = "eddy loop, Unlocked"
	ProtoActor       = "protoactor-go"
	Channel          = "channel"
	AfterFunc        = "time.AfterFunc"
	EpollWait        = "epoll_wait"
	Ants             = "ants"
	Pond             = "pond"
)

// A runner runs tasks one at a time, in order. What a subject cannot do is nil.
type runner struct {
	eddy *executor.Executor

	execute func(task func()) error

	// caller returns a function that has fn run, and waits for its result.
	caller func(fn func() (int, error)) func() (int, error)

	schedule func(delay time.Duration, task func()) error

	// scheduleAndCancel reports whether the timer was still pending when it was canceled.
	scheduleAndCancel func(delay time.Duration, task func()) bool
}

// newRunner starts a subject. If its queue has a fixed size, that is capacity.
func newRunner(subject string, capacity int) (runner, error) {
	var cfg executor.Config
	if subject == ExecutorNoSpin || subject == LoopNoSpin {
		cfg.Spin = -1
	}
	cfg.Unlocked = subject == ExecutorUnlocked || subject == LoopUnlocked
	switch subject {
	case Executor, ExecutorNoSpin, ExecutorUnlocked:
		e, err := executor.New(cfg)
		return onEddy(e), err
	case Loop, LoopNoSpin, LoopUnlocked:
		l, err := loop.New(loop.Config{Executor: cfg})
		if err != nil {
			return runner{}, err
		}
		// A loop with no socket has no reason to poll, and no program has such a loop.
		ignore := &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int { return len(in) }}
		_, err = l.Listen("tcp", "127.0.0.1:0", ignore, loop.ConnConfig{})
		return onEddy(l.Executor), err
	case Channel, AfterFunc:
		return onGoroutine(capacity), nil
	case EpollWait:
		return onEpoll(capacity)
	case Ants:
		pool, err := ants.NewPool(1, ants.WithPreAlloc(true), ants.WithDisablePurge(true))
		return runner{execute: pool.Submit}, err
	case Pond:
		return onPond(), nil
	default:
		return runner{}, fmt.Errorf("no subject %q", subject)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// do runs task, and waits for it.
func (r runner) do(task func()) {
	done := make(chan struct{})
	must(r.execute(func() {
		task()
		close(done)
	}))
	<-done
}

func onEddy(e *executor.Executor) runner {
	return runner{
		eddy:    e,
		execute: e.Execute,
		caller: func(fn func() (int, error)) func() (int, error) {
			return func() (int, error) { return executor.Submit(e, fn).Await(context.Background()) }
		},
		schedule: func(delay time.Duration, task func()) error {
			_, err := e.Schedule(delay, task)
			return err
		},
		scheduleAndCancel: func(delay time.Duration, task func()) bool {
			timer, err := e.Schedule(delay, task)
			return err == nil && timer.Cancel()
		},
	}
}

func onGoroutine(capacity int) runner {
	queue := make(chan func(), capacity)
	go func() {
		for task := range queue {
			task()
		}
	}()
	return runner{
		execute: func(task func()) error {
			queue <- task
			return nil
		},
		caller: func(fn func() (int, error)) func() (int, error) {
			var value int
			reply := make(chan error, 1)
			task := func() {
				var err error
				value, err = fn()
				reply <- err
			}
			return func() (int, error) {
				queue <- task
				err := <-reply
				return value, err
			}
		},
		schedule: func(delay time.Duration, task func()) error {
			time.AfterFunc(delay, task)
			return nil
		},
		scheduleAndCancel: func(delay time.Duration, task func()) bool { return time.AfterFunc(delay, task).Stop() },
	}
}

func onPond() runner {
	return runner{
		execute: pond.NewPool(1).Go,
		caller: func(fn func() (int, error)) func() (int, error) {
			pool := pond.NewResultPool[int](1)
			return func() (int, error) { return pool.SubmitErr(fn).Wait() }
		},
	}
}

// onEpoll is the plainest event loop: a thread-locked goroutine that blocks in epoll_wait, woken by an eventfd.
func onEpoll(capacity int) (runner, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return runner{}, err
	}
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return runner{}, err
	}
	// Edge-triggered, every write is an event, and the counter need not be read.
	events := []unix.EpollEvent{{Events: unix.EPOLLIN | unix.EPOLLET}}
	if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, wake, &events[0]); err != nil {
		return runner{}, err
	}
	queue := make(chan func(), capacity)
	go func() {
		runtime.LockOSThread()
		for {
			if _, err := unix.EpollWait(epoll, events, -1); err != unix.EINTR {
				must(err)
			}
			for len(queue) > 0 {
				(<-queue)()
			}
		}
	}()
	one := binary.NativeEndian.AppendUint64(nil, 1)
	return runner{execute: func(task func()) error {
		queue <- task
		_, err := unix.Write(wake, one)
		return err
	}}, nil
}
