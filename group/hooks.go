package group

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/eddy/eddy/executor"
)

var errNilHook = errors.New("group: hook is nil")

// OnShutdown is [executor.Executor.OnShutdown] for the group. fn runs once, on one member, when all have begun to shut down.
func (g *Group[M]) OnShutdown(fn func()) error {
	if fn == nil {
		return errNilHook
	}
	return g.onLast(func(e *executor.Executor, last func() bool) error {
		return e.OnShutdown(func() {
			if last() {
				fn()
			}
		})
	})
}

// OnStop is [executor.Executor.OnStop] for the group. fn runs once, on one member. A member that is shut down by itself does
// not bring that about, unless it is the last.
func (g *Group[M]) OnStop(fn func(context.Context) error) (remove func(), err error) {
	if fn == nil {
		return func() {}, errNilHook
	}
	var removes []func()
	err = g.onLast(func(e *executor.Executor, last func() bool) error {
		remove, err := e.OnStop(func(ctx context.Context) error {
			if last() {
				return fn(ctx)
			}
			return nil
		})
		removes = append(removes, remove)
		return err
	})
	return func() {
		for _, remove := range removes {
			remove()
		}
	}, err
}

// onLast adds a hook to every member that takes one. Each is to ask last, which is true for just one of them.
func (g *Group[M]) onLast(add func(e *executor.Executor, last func() bool) error) error {
	var left atomic.Int64
	left.Store(int64(len(g.distinct)) + 1)
	last := func() bool { return left.Add(-1) == 0 }
	for _, i := range g.distinct {
		if add(g.executors[i], last) != nil {
			last()
		}
	}
	if !last() {
		return nil
	}
	return g.onAny(func(e *executor.Executor) error { return add(e, func() bool { return true }) }) // the others have all run
}

// onAny calls try with one member after another, from the first that is serving, until it succeeds.
func (g *Group[M]) onAny(try func(*executor.Executor) error) (err error) {
	first := g.servingFrom(0)
	for i := range g.executors {
		err = try(g.executors[(first+i)%len(g.executors)])
		if err == nil {
			break
		}
	}
	return err
}

// Hold is [executor.Executor.Hold] for the group.
func (g *Group[M]) Hold() (release func(), err error) {
	err = g.onAny(func(e *executor.Executor) (err error) {
		release, err = e.Hold()
		return err
	})
	return release, err
}

// OnShutdown is as [Group.OnShutdown].
func (g *PerChannel) OnShutdown(fn func()) error { return g.boss.OnShutdown(fn) }

// OnStop is as [Group.OnStop].
func (g *PerChannel) OnStop(fn func(context.Context) error) (remove func(), err error) {
	return g.boss.OnStop(fn)
}

// Hold is as [Group.Hold].
func (g *PerChannel) Hold() (release func(), err error) { return g.boss.Hold() }
