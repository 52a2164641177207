// want package:"routines: true"

// Package hold has holds that are released and holds that are not.
package hold

import (
	"context"
	"errors"
	"log"
	"net"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

func work() error { return nil }

func discarded(e *executor.Executor, c *loop.Conn) {
	e.Hold()            // want `the release function of this hold is discarded.*keep the function`
	_, _ = e.Hold()     // want `is discarded`
	_ = c.Hold()        // want `is discarded`
	defer c.Hold()      // want `this defers taking the hold`
	release := c.Hold() // want `is not released`
	_ = release
}

func earlyReturn(e *executor.Executor) error {
	release, err := e.Hold() // want `this hold is not released before the return at hold.go:\d+.*write defer release\(\)`
	if err != nil {
		return err
	}
	if err = work(); err != nil {
		return err
	}
	release()
	return nil
}

func oneBranch(c *loop.Conn, ok bool) {
	done := c.Hold() // want `write defer done\(\)`
	if ok {
		done()
	}
}

func deferred(l *loop.Loop, c *loop.Conn) error {
	defer c.Hold()()
	release, err := l.Hold()
	if err != nil {
		return err
	}
	defer release()
	return work()
}

func otherTestsOfTheError(e *executor.Executor) {
	if release, err := e.Hold(); err == nil {
		release()
	}
	release, err := e.Hold()
	if errors.Is(err, executor.ErrShutdown) {
		return
	}
	release()
}

type request struct{ release func() }

func handedOn(e *executor.Executor, c *loop.Conn, r *request) func() {
	r.release = c.Hold()
	e.Schedule(time.Second, c.Hold())
	inListener := c.Hold()
	c.Flush().OnComplete(func(struct{}, error) { inListener() })
	returned := c.Hold()
	return returned
}

func fail(err error) { log.Fatal(err) }

func everyPath(c *loop.Conn, a, b chan int) {
	release := c.Hold()
	if err := work(); err != nil {
		fail(err)
		return
	}
	if err := work(); err != nil {
		c.Abort(err)
		return
	}
	select {
	case <-a:
		release()
	case <-b:
		release()
	}
}

var untilTheConnectionCloses = loop.Serve(func(_ context.Context, nc net.Conn) error {
	release := loop.ConnOf(nc).Hold()
	if err := work(); err != nil {
		return err
	}
	release()
	return nil
})

func untilItIsClosed(nc net.Conn) error {
	defer nc.Close()
	loop.ConnOf(nc).Hold()
	return work()
}
