// Slowclient streams to each client at its own pace, and drops one that stops reading.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"github.com/eddy/eddy/loop"
)

func stream(_ context.Context, nc net.Conn) error {
	c := loop.ConnOf(nc)
	for n := 0; ; n++ {
		if err := nc.SetWriteDeadline(c.Loop().Now().Add(time.Second)); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(nc, "%1023d\n", n); err != nil { // It waits while 64 KiB are unsent.
			c.Abort(err) // Closing would go on trying to send them.
			return err
		}
	}
}

func main() {
	l, err := loop.New(loop.Config{MaxBuffered: 256 << 20}) // for all the clients together
	if err != nil {
		log.Fatal(err)
	}
	handler := loop.Serve(stream)
	handler.OnClose = func(_ *loop.Conn, err error) {
		fmt.Println("a client was too slow:", errors.Is(err, os.ErrDeadlineExceeded))
		l.ShutdownGracefully(0, time.Second)
	}
	ln, err := l.Listen("tcp", "127.0.0.1:0", handler, loop.ConnConfig{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := net.Dial("tcp", ln.Addr().String()) // It never reads.
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	<-l.Terminated().Done()
}
