package group

import (
	"fmt"
	"slices"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// This file is how a PerChannel finds a loop for a channel.
//
// Nothing tells the group that a loop has become free, so it has to look at them all. To keep that cheap, one sweep
// serves the next channels too, one for every loopsPerTake loops. If it found too few free loops for them, they get
// new ones, so the group has at most about one in loopsPerTake more than it ever needed at once.
const loopsPerTake = 64

// A lease is a loop, and the channel that it was last given out for.
type lease struct {
	loop *loop.Loop
	// arriving reports whether a channel may be on its way that the loop does not count yet. The group's mu guards it.
	arriving func() bool
}

func (t *lease) free() bool {
	return !t.arriving() && t.loop.Stats().Channels == 0 && t.loop.State() < executor.ShuttingDown
}

// take returns a loop that is free, or else a new one. It is the caller's until expect is called.
func (g *PerChannel) take() (*lease, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.all != nil {
		return nil, executor.ErrShutdown
	}
	g.takes++
	due := g.takes*loopsPerTake >= len(g.leases)
	if due {
		g.sweepLocked()
	}
	t, err := g.spareOrNewLocked()
	if err != nil && !due { // no channel is refused while a loop is free
		g.sweepLocked()
		t, err = g.spareOrNewLocked()
	}
	if err != nil {
		return nil, err
	}
	t.arriving = func() bool { return true }
	return t, nil
}

// sweepLocked forgets the loops that have terminated, and lists those that are free.
func (g *PerChannel) sweepLocked() {
	g.takes, g.spare = 0, nil
	g.leases = slices.DeleteFunc(g.leases, func(t *lease) bool {
		if t.loop.State() != executor.Terminated {
			return false
		}
		delete(g.leaseOf, t.loop)
		g.countThreads(-1)
		return true
	})
	for _, t := range g.leases {
		if len(g.spare)*loopsPerTake >= len(g.leases) {
			break
		}
		if t.free() {
			g.spare = append(g.spare, t)
		}
	}
}

func (g *PerChannel) spareOrNewLocked() (*lease, error) {
	for len(g.spare) > 0 {
		t := g.spare[0]
		if g.spare = g.spare[1:]; t.free() {
			return t, nil
		}
	}
	if len(g.leases) == g.limit && g.limit > 0 {
		return nil, fmt.Errorf("%w: the limit is %d", ErrTooManyChannels, g.limit)
	}
	if g.needsThreads {
		if err := threads.reserve(); err != nil {
			return nil, err
		}
	}
	l, err := g.newLoop()
	if err != nil {
		g.countThreads(-1)
		return nil, fmt.Errorf("group: a loop for the channel: %w", err)
	}
	t := &lease{loop: l}
	g.leases, g.leaseOf[l] = append(g.leases, t), t
	return t, nil
}

// countThreads adds n of the group's loops to the process's count, or takes them off it.
func (g *PerChannel) countThreads(n int) {
	if g.needsThreads {
		threads.add(n)
	}
}

func (g *PerChannel) expect(t *lease, arriving func() bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t.arriving = arriving
}

// arrived notes that l counts the connection that it was taken for.
func (g *PerChannel) arrived(l *loop.Loop) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t := g.leaseOf[l]; t != nil {
		t.arriving = func() bool { return false }
	}
}
