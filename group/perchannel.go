package group

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// ErrTooManyChannels refuses a channel for which a [PerChannel] has no loop left.
var ErrTooManyChannels = errors.New("group: too many channels")

// PerChannel is a group that gives each channel a loop, and so a thread, of its own. A callback that blocks then
// holds up no other channel. It makes loops as they are needed, and keeps them for reuse until it is shut down.
//
// A loop is free again once it has no channel, which is so by the time its channel's OnClose runs. So OnClose
// alone should not block: the loop's next channel would wait for it. Further channels that a callback puts on its own
// loop keep it in use, and do not count against the limit.
type PerChannel struct {
	// Fixed at construction.
	cfg          loop.Config
	limit        int
	needsThreads bool       // each loop may take a thread even while it sleeps
	boss         *loop.Loop // accepts; it has no thread unless there is a listener
	terminated   *promise.Promise[executor.Report]

	// Guarded by mu.
	mu      sync.Mutex
	leases  []*lease
	leaseOf map[*loop.Loop]*lease
	spare   []*lease // were free at the last sweep
	takes   int      // since the last sweep
	made    int
	all     *Group[*loop.Loop] // the loops that there were when the shutdown began; nil before
}

// NewPerChannel returns a group of at most limit loops, or of any number if limit is zero. Each has cfg, with its
// index added to the name. Shut the group down even if it was never used.
//
// Whatever the limit, the PerChannels of a process together stay below Go's limit on threads, which is 10,000 unless
// [runtime/debug.SetMaxThreads] has changed it. They leave a tenth of it, plus GOMAXPROCS and 16, to the rest of the
// program, and beyond that refuse channels as at their own limit. On Linux, Unlocked loops do not count.
func NewPerChannel(limit int, cfg loop.Config) (*PerChannel, error) {
	if limit < 0 {
		return nil, fmt.Errorf("group: limit %d is negative", limit)
	}
	g := &PerChannel{cfg: cfg, limit: limit, leaseOf: map[*loop.Loop]*lease{}}
	g.needsThreads = !cfg.Executor.Unlocked || runtime.GOOS != "linux" // there a loop sleeps on Go's own poller
	var err error
	if g.boss, err = g.newLoop(); err != nil {
		return nil, err
	}
	g.countThreads(1)
	g.terminated = promise.Derive[executor.Report](g.boss.Terminated())
	g.terminated.SetUncancelable()
	return g, nil
}

func (g *PerChannel) newLoop() (*loop.Loop, error) {
	cfg := g.cfg
	cfg.Executor = numbered(cfg.Executor, g.made)
	g.made++
	return loop.New(cfg)
}

// Register is [loop.Loop.Register] on a loop of the channel's own. At the limit it fails with [ErrTooManyChannels],
// and once the shutdown has begun with [executor.ErrShutdown]; either closes the channel.
func (g *PerChannel) Register(ch loop.Channel) *promise.Future[struct{}] {
	if ch == nil || reflect.ValueOf(ch).IsZero() || ch.Loop() != nil {
		return g.boss.Register(ch) // which refuses it, as any loop would
	}
	t, err := g.take()
	if err != nil {
		if c, ok := ch.(*loop.Conn); ok {
			c.Abort(err)
		} else {
			_ = ch.Close() // err says more
		}
		return promise.Rejected[struct{}](g.boss, err)
	}
	f := t.loop.Register(ch)
	g.expect(t, func() bool { return !f.IsDone() })
	return f
}

// Dial is [loop.Loop.Dial] on a loop of the connection's own. It is refused as [PerChannel.Register] is.
func (g *PerChannel) Dial(ctx context.Context, network, address string, h *loop.Handler, cfg loop.ConnConfig) *promise.Future[*loop.Conn] {
	t, err := g.take()
	if err != nil {
		return promise.Rejected[*loop.Conn](g.boss, err)
	}
	f := t.loop.Dial(ctx, network, address, h, cfg)
	g.expect(t, func() bool { return !f.IsDone() })
	return f
}

// Len returns the number of loops that the group has for channels, free ones included.
func (g *PerChannel) Len() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.leases)
}
