package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

const (
	maxMessage = 1 << 20
	maxHeader  = 64 << 10
)

// A client belongs to its connection's loop.
type client struct {
	upgraded bool
	pinged   bool // and has sent nothing since
	leaving  bool // the server is
}

var clients loop.Key[*client]

// listen starts a gateway that passes every message on to all its clients.
func listen(loops *group.Loops, addr string, maxClients int, ping time.Duration) (*group.Listener, error) {
	everyone, err := loop.NewBroadcast(loop.BroadcastConfig{MaxOutput: 16 * maxMessage})
	if err != nil {
		return nil, err
	}
	sayGoodbye := func(c *loop.Conn) {
		everyone.Remove(c)
		_, _ = c.Write(ws.CompiledCloseGoingAway) // if it is closing already, there is nobody to tell
	}
	h := loop.Serve(func(_ context.Context, nc net.Conn) error {
		c := loop.ConnOf(nc)
		defer c.Hold()() // a drain waits for the client's own close frame
		if _, err := ws.Upgrade(limited{io.LimitReader(nc, maxHeader), nc}); err != nil {
			return nil // Upgrade has answered with the reason
		}
		me := clientOf(c)
		if me.upgraded = true; me.leaving {
			sayGoodbye(c)
		} else if err := everyone.Add(c); err != nil {
			return err
		}
		return relay(nc, me, everyone)
	})
	h.OnReadIdle = func(c *loop.Conn) {
		if me := clientOf(c); me.upgraded && !me.pinged {
			me.pinged = true
			_, _ = c.Write(ws.CompiledPing) // if that fails, no pong comes
		} else {
			c.Abort(errors.New("the client is silent"))
		}
	}
	h.OnShutdown = func(c *loop.Conn) {
		me := clientOf(c)
		if me.leaving = true; me.upgraded {
			sayGoodbye(c)
		}
	}
	return group.Server{Workers: loops, Handler: h, MaxConns: maxClients, Conn: loop.ConnConfig{ReadIdleTimeout: ping}}.Listen("tcp", addr)
}

type limited struct {
	io.Reader
	io.Writer
}

func clientOf(c *loop.Conn) *client {
	if clients.Get(c) == nil {
		clients.Set(c, new(client))
	}
	return clients.Get(c)
}

// relay broadcasts a client's messages until it closes.
func relay(nc net.Conn, me *client, everyone *loop.Broadcast) error {
	// Each frame is one Write, so that no broadcast can come in the middle of it.
	control := func(header ws.Header, body io.Reader) error {
		var reply bytes.Buffer
		err := wsutil.ControlFrameHandler(&reply, ws.StateServerSide)(header, body)
		if err != nil {
			everyone.Remove(loop.ConnOf(nc)) // nothing may follow a close frame
		}
		if me.pinged = false; !me.leaving && reply.Len() > 0 {
			_, _ = nc.Write(reply.Bytes()) // if it has failed, so will the next read
		}
		return err
	}
	in := &wsutil.Reader{Source: nc, State: ws.StateServerSide, CheckUTF8: true, MaxMessageSize: maxMessage, OnIntermediate: control}
	for {
		header, err := in.NextFrame()
		if me.pinged = false; err == nil && header.OpCode.IsControl() {
			err = control(header, in)
		} else if err == nil {
			var message []byte
			if message, err = io.ReadAll(in); err == nil {
				everyone.Send(ws.MustCompileFrame(ws.NewFrame(header.OpCode, true, message)))
			}
		}
		if _, closed := errors.AsType[wsutil.ClosedError](err); closed {
			return nil
		} else if err != nil {
			return err
		}
	}
}
