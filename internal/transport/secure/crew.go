package secure

import (
	"context"
	"sync"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
)

// reapTimeout is how long a closed stream's goroutines can keep its loop from terminating. Only a callback of the
// user's that ignores its context takes so long.
const reapTimeout = time.Second

// A crew is the goroutines of one stream.
type crew struct {
	// Fixed at construction.
	host   seam.Host
	reaper transport.Reaper // or nil

	mu      sync.Mutex
	running int
	reaped  func() // is set if the stream was closed while some were running
}

// start is [seam.Host.Go]. After retire, only work that is still running may call it.
func (c *crew) start(ctx context.Context, work func(rejoin func())) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running++
	c.host.Go(ctx, func(rejoin func()) {
		defer c.leave()
		work(rejoin)
	})
}

func (c *crew) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running--; c.running == 0 && c.reaped != nil {
		c.reaped()
	}
}

// retire has the loop wait for the goroutines before it terminates.
func (c *crew) retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == 0 || c.reaper == nil {
		return
	}
	done := sync.OnceFunc(c.reaper.Reap())
	stop := c.host.AfterFunc(reapTimeout, done)
	c.reaped = func() {
		stop()
		done()
	}
}
