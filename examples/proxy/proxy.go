package main

import (
	"context"
	"log"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

// The two directions are independent: what slows a connection's reading is its peer's output, not its own.
var duplex = loop.ConnConfig{WhileUnwritable: loop.KeepReading}

func listen(loops *group.Loops, addr, to string) (*group.Listener, error) {
	accept := &loop.Handler{OnOpen: func(client *loop.Conn) { connect(client, to) }}
	return group.Server{Workers: loops, Handler: accept, Conn: duplex}.Listen("tcp", addr)
}

// connect dials on the client's own loop, so both ends are served by one thread.
func connect(client *loop.Conn, to string) {
	client.PauseRead()
	dial := client.Loop().Dial(context.Background(), "tcp", to, forwardTo(client), duplex)
	dial.OnComplete(func(server *loop.Conn, err error) {
		if err != nil {
			log.Printf("%v: %v", client.RemoteAddr(), err)
			client.Abort(err)
			return
		}
		client.SetHandler(forwardTo(server))
		client.ResumeRead()
		abortWith(client, server)
		abortWith(server, client)
	})
}

// forwardTo returns the handler for the other end of peer.
func forwardTo(peer *loop.Conn) *loop.Handler {
	return &loop.Handler{
		OnData: func(c *loop.Conn, in []byte) int {
			if _, err := peer.Write(in); err != nil {
				c.Abort(err)
			}
			return len(in)
		},
		OnWritable: func(_ *loop.Conn, writable bool) {
			if writable {
				peer.ResumeRead()
			} else {
				peer.PauseRead()
			}
		},
		OnEOF: func(*loop.Conn) { _ = peer.CloseWrite() }, // each closes by itself once both directions have ended

		// A shutdown closes an idle connection cleanly, and only the two ends know whether a silent stream is complete.
		// So this one is held until it closes.
		OnShutdown: func(c *loop.Conn) { c.Hold() }, //eddyvet:ignore the hold ends with the connection
	}
}

// abortWith resets c if peer fails, or has failed already.
func abortWith(c, peer *loop.Conn) {
	peer.Closed().OnComplete(func(_ struct{}, err error) {
		if err != nil {
			c.Abort(err)
		}
	})
}
