//go:build linux

package servers

import (
	"context"

	"github.com/cloudwego/netpoll"
	"github.com/lesismal/nbio"
	"github.com/panjf2000/gnet/v2"
)

type gnetEcho struct{ gnet.BuiltinEventEngine }

func (*gnetEcho) OnTraffic(c gnet.Conn) gnet.Action {
	in, err := c.Next(-1)
	if err == nil {
		_, err = c.Write(in)
	}
	if err != nil {
		return gnet.Close
	}
	return gnet.None
}

func serveGnet(address string) error {
	return gnet.Run(new(gnetEcho), "tcp://"+address, gnet.WithNumEventLoop(1))
}

func serveNetpoll(address string) error {
	// Its guide recommends plain goroutines over its pool, for a handler that does not grow its stack.
	run := func(_ context.Context, handler func()) { go handler() }
	if err := netpoll.Configure(netpoll.Config{PollerNum: 1, Runner: run}); err != nil {
		return err
	}
	ln, err := netpoll.CreateListener("tcp", address)
	if err != nil {
		return err
	}
	events, err := netpoll.NewEventLoop(func(_ context.Context, c netpoll.Connection) error {
		if err := netpollEcho(c.Reader(), c.Writer()); err != nil {
			return c.Close()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return events.Serve(ln)
}

// netpollEcho uses the calls that do not copy, so it releases the input only after the flush.
func netpollEcho(r netpoll.Reader, w netpoll.Writer) error {
	in, err := r.Next(r.Len())
	if err != nil {
		return err
	}
	if _, err := w.WriteBinary(in); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return r.Release()
}

func serveNbio(address string) error {
	engine := nbio.NewEngine(nbio.Config{Network: "tcp", Addrs: []string{address}, NPoller: 1})
	engine.OnData(func(c *nbio.Conn, in []byte) {
		if _, err := c.Write(in); err != nil { // which copies what it cannot send at once
			c.Close()
		}
	})
	if err := engine.Start(); err != nil {
		return err
	}
	select {}
}
