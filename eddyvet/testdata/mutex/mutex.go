// want package:"routines: true"

// Package mutex has waits with a lock held, and with it dropped.
package mutex

import (
	"bufio"
	"context"
	"net"
	"sync"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

type cache struct {
	mu    sync.Mutex
	rw    sync.RWMutex
	once  sync.Once
	f     *promise.Future[int]
	batch *executor.Batcher[int]
	full  bool
}

func start(scope *executor.Scope, c *cache) {
	scope.Async(c.held)
	scope.Async(c.deferred)
	scope.Async(c.inOnce)
	scope.Async(c.dropped)
	scope.Async(c.droppedByOthers)
	scope.Async(func(ctx context.Context) error { return c.inHelper(ctx) })
	scope.Go(c.onAGoroutine)
}

func (c *cache) wait(ctx context.Context) { c.f.Await(ctx) }

func (c *cache) held(ctx context.Context) error {
	c.mu.Lock()
	c.f.Await(ctx) // want `^promise.Future.Await suspends the routine while it holds c.mu \(mutex.go:\d+\).*wait outside the lock`
	if c.full {
		c.mu.Unlock()
		return executor.Yield(ctx)
	}
	c.wait(ctx)         // want `through cache.wait\) suspends the routine while it holds c.mu`
	c.batch.Add(ctx, 1) // want `Batcher.Add suspends`
	c.mu.Unlock()
	return executor.Yield(ctx)
}

func (c *cache) deferred(ctx context.Context) error {
	defer c.wait(ctx)
	c.rw.RLock()
	defer c.rw.RUnlock()
	defer c.wait(ctx)          // want `holds c.rw`
	return executor.Yield(ctx) // want `holds c.rw`
}

func (c *cache) inHelper(ctx context.Context) error {
	c.mu.Lock()
	defer func() { c.mu.Unlock() }()
	return executor.Yield(ctx) // want `holds c.mu`
}

func (c *cache) inOnce(ctx context.Context) error {
	c.once.Do(func() {
		c.f.Await(ctx) // want `holds c.once`
	})
	return executor.Yield(ctx)
}

func (c *cache) count() {
	c.rw.Lock()
	defer c.rw.Unlock()
}

func (c *cache) dropped(ctx context.Context) error {
	c.count()
	c.wait(ctx)
	c.mu.Lock()
	defer c.wait(ctx)
	for c.full {
		c.mu.Unlock()
		c.wait(ctx)
		c.mu.Lock()
	}
	go c.wait(ctx)
	c.count()
	c.wait(ctx) // want `holds c.mu`
	c.mu.Unlock()
	if c.full {
		c.mu.Lock()
	}
	if c.full {
		c.mu.Unlock()
	}
	return executor.Yield(ctx)
}

func (c *cache) unlock() { c.mu.Unlock() }

func (c *cache) waitUnlocked(ctx context.Context) {
	c.mu.Unlock()
	defer c.mu.Lock()
	c.wait(ctx)
}

func (c *cache) droppedByOthers(ctx context.Context) error {
	c.mu.Lock()
	c.unlock()
	c.wait(ctx)

	c.mu.Lock()
	c.waitUnlocked(ctx)
	c.mu.Unlock()

	c.mu.Lock()
	unlock := sync.OnceFunc(c.mu.Unlock)
	unlock()
	c.wait(ctx)

	c.mu.Lock()
	alias := &c.mu
	alias.Unlock()
	return executor.Yield(ctx)
}

func (c *cache) onAGoroutine(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return executor.Yield(ctx)
}

func views(mu *sync.Mutex, unseen net.Conn) *loop.Handler {
	return loop.Serve(func(_ context.Context, nc net.Conn) error {
		in := bufio.NewReader(nc)
		mu.Lock()
		defer mu.Unlock()
		nc.Read(nil)        // want `net.Conn.Read suspends the routine while it holds mu`
		in.ReadString('\n') // want `bufio.Reader.ReadString suspends`
		nc.Write(nil)
		unseen.Read(nil)
		return nil
	})
}
