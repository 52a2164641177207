//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"syscall"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

// A jvmKey says what a JVM has been warmed up for.
type jvmKey struct{ scenario, subject string }

// A launcher starts a JVM with the given arguments.
type launcher func(cpu int, args ...string) (*child.Process, error)

// jvm returns the trial's JVM, which start makes the first time, and what to call when the trial is done with it.
// It takes seconds to warm up, so it is kept from one round to the next. In between it is stopped, and so takes no
// time from others.
func (t trial) jvm(ctx context.Context, start func(launcher) (server, error)) (s server, release func(), err error) {
	var spare func() bool // This keeps it from being killed when the trial ends.
	key := jvmKey{t.scenario, t.subject}
	s, kept := t.jvms[key]
	if kept {
		spare, err = context.AfterFunc(ctx, s.Kill), s.Signal(syscall.SIGCONT)
	} else {
		s, err = start(func(cpu int, args ...string) (*child.Process, error) {
			p, err := child.Start(context.WithoutCancel(ctx), cpu, slices.Concat(t.command, args)...)
			if err == nil {
				spare = context.AfterFunc(ctx, p.Kill)
			}
			return p, err
		})
	}
	return s, func() {
		if spare() && s.Signal(syscall.SIGSTOP) == nil {
			t.jvms[key] = s
		} else {
			delete(t.jvms, key)
			s.Kill()
		}
	}, err
}

func (t trial) nettyServer(ctx context.Context) (s server, release func(), err error) {
	return t.jvm(ctx, func(launch launcher) (server, error) {
		return t.serve(func(cpu int, host, port string) (*child.Process, error) { return launch(cpu, serverRole, host, port) })
	})
}

func (t trial) nettyWorkload(ctx context.Context, workload string, size int) (stats.Sample, error) {
	jvm, release, err := t.jvm(ctx, func(launch launcher) (server, error) {
		p, err := launch(child.AnyCPU, workload, t.subject, fmt.Sprint(size))
		return server{Process: p}, err
	})
	if err != nil {
		return nil, err
	}
	defer release()
	return jvm.Ask("run %d", t.length.Nanoseconds())
}
