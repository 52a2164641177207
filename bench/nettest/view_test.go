// Package nettest_test holds the blocking view to the standard that package net's own connections meet. It is in
// this module so that eddy's need not require golang.org/x/net.
package nettest_test

import (
	"context"
	"errors"
	"net"
	"testing"

	"golang.org/x/net/nettest"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func TestViewIsANetConn(t *testing.T) {
	nettest.TestConn(t, func() (dialed, accepted net.Conn, stop func(), err error) {
		loops, err := group.NewLoops(2, loop.Config{})
		if err != nil {
			return nil, nil, nil, err
		}
		ctx := context.Background()
		stop = func() {
			_ = errors.Join(dialed.Close(), accepted.Close()) // some cases have closed them
			_, _ = loops.ShutdownNow().Await(ctx)
		}
		ln, err := group.Server{Workers: loops}.NetListener("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, nil, err
		}
		if dialed, err = loops.Next().DialContext(ctx, "tcp", ln.Addr().String()); err != nil {
			return nil, nil, nil, err
		}
		accepted, err = ln.Accept()
		return dialed, accepted, stop, err
	})
}
