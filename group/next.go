package group

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/scheduled"
)

// This file is how a group picks a member, and hands work to it.

// Next returns the member that the chooser picks, passing over any that was shut down by itself.
func (g *Group[M]) Next() M { return g.members[g.pick()] }

// NextExecutor returns the executor of the member that [Group.Next] would.
func (g *Group[M]) NextExecutor() *executor.Executor { return g.executors[g.pick()] }

// Execute queues task on the next member.
func (g *Group[M]) Execute(task func()) error {
	for {
		i := g.pick()
		if err := g.members[i].Execute(task); err == nil || !g.tryAnother(i, err) {
			return err
		}
	}
}

// Schedule runs task on the next member, after delay.
func (g *Group[M]) Schedule(delay time.Duration, task func()) (*scheduled.Timer, error) {
	return g.schedule(func(m M) (*scheduled.Timer, error) { return m.Schedule(delay, task) })
}

// ScheduleAtFixedRate runs task at initial + n × period, every time on the member that is next now.
func (g *Group[M]) ScheduleAtFixedRate(initial, period time.Duration, task func(), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return g.schedule(func(m M) (*scheduled.Timer, error) { return m.ScheduleAtFixedRate(initial, period, task, opts...) })
}

// ScheduleWithFixedDelay runs task after initial and again delay after each run ends, every time on the member
// that is next now.
func (g *Group[M]) ScheduleWithFixedDelay(initial, delay time.Duration, task func(), opts ...scheduled.Option) (*scheduled.Timer, error) {
	return g.schedule(func(m M) (*scheduled.Timer, error) { return m.ScheduleWithFixedDelay(initial, delay, task, opts...) })
}

func (g *Group[M]) schedule(on func(M) (*scheduled.Timer, error)) (*scheduled.Timer, error) {
	for {
		i := g.pick()
		if timer, err := on(g.members[i]); err == nil || !g.tryAnother(i, err) {
			return timer, err
		}
	}
}

// pick returns the index of the next member. It asks the chooser again for one that has left, so that the others share
// its work evenly. If the chooser insists, the work goes to the next in order.
func (g *Group[M]) pick() int {
	i := g.choose()
	if !g.left(i) || !g.anyServing() {
		return i
	}
	for range len(g.members) - 1 {
		if i = g.choose(); !g.left(i) {
			return i
		}
	}
	return g.servingFrom(i)
}

// servingFrom returns the first member from i on, and around, that has not left. If all have, it returns i.
func (g *Group[M]) servingFrom(i int) int {
	for step := range len(g.members) {
		if j := (i + step) % len(g.members); !g.left(j) {
			return j
		}
	}
	return i
}

// left reports whether member i is shutting down, or has done so, while the group is not.
func (g *Group[M]) left(i int) bool { return !serving(g.executors[i]) && !g.shutdown.begun.Load() }

func (g *Group[M]) anyServing() bool { return slices.ContainsFunc(g.executors, serving) }

func serving(e *executor.Executor) bool { return e.State() < executor.ShuttingDown }

// tryAnother reports whether err means that member i left just after it was picked, and another can take its work.
// No member comes back, so this is true a bounded number of times.
func (g *Group[M]) tryAnother(i int, err error) bool {
	return errors.Is(err, executor.ErrShutdown) && g.left(i) && g.anyServing()
}

// load is what a chooser is told of member i.
func (g *Group[M]) load(i int) int {
	if g.left(i) {
		return math.MaxInt32
	}
	return seam.Of(g.executors[i]).Core.Load()
}
