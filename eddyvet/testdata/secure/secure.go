// want package:"routines: true"

// Package secure has crypto/tls over views and over other connections.
package secure

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

func server(cfg *tls.Config) *loop.Handler {
	return loop.Serve(func(_ context.Context, nc net.Conn) error {
		return tls.Server(nc, cfg).Handshake() // want `tls.Server is given a view in a routine.*; use ConnConfig.TLS or Conn.StartTLS`
	})
}

func upgrader(cfg *tls.Config) *loop.Handler {
	return loop.Serve(func(ctx context.Context, nc net.Conn) error {
		_, err := loop.ConnOf(nc).StartTLS(cfg).Await(ctx)
		return err
	})
}

func wrap(nc net.Conn) *tls.Conn { return tls.Client(nc, nil) }

func clients(ctx context.Context, l *loop.Loop, c *loop.Conn, unseen net.Conn) {
	executor.Spawn(ctx, l, func(ctx context.Context) error {
		nc, err := l.DialContext(ctx, "tcp", "a:1")
		tls.Client(nc, nil)          // want `tls.Client is given a view`
		tls.Client(c.NetConn(), nil) // want `tls.Client is given a view`
		wrap(nc)                     // want `tls.Client .*through wrap.* is given a view`

		tls.Client(nc, nil) //eddyvet:ignore one routine uses it
		tls.Client(unseen, nil)
		wrap(unseen)
		go wrap(nc)
		executor.Block(ctx, func(context.Context) (int, error) { return tls.Client(nc, nil).Write(nil) })
		return err
	})
	l.Execute(func() { go wrap(c.NetConn()).Handshake() })
	wrap(c.NetConn())
}
