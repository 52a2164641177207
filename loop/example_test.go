package loop_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"os"

	"github.com/eddy/eddy/loop"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// exchange sends a request with package net, and prints the whole reply.
func exchange(to net.Addr, request string) {
	nc, err := net.DialTCP("tcp", nil, to.(*net.TCPAddr))
	check(err)
	defer nc.Close()
	_, err = io.WriteString(nc, request)
	check(err)
	check(nc.CloseWrite())
	_, err = io.Copy(os.Stdout, nc)
	check(err)
}

func ExampleLoop_Listen() {
	l, err := loop.New(loop.Config{})
	check(err)
	shout := &loop.Handler{OnData: func(c *loop.Conn, in []byte) (consumed int) {
		if _, err := c.Write(bytes.ToUpper(in)); err != nil {
			c.Abort(err)
		}
		return len(in)
	}}
	ln, err := l.Listen("tcp", "127.0.0.1:0", shout, loop.ConnConfig{})
	check(err)

	exchange(ln.Addr(), "hello")
	check(l.Shutdown(context.Background()))
	// Output: HELLO
}

func ExampleLoop_Dial() {
	ctx := context.Background()
	l, err := loop.New(loop.Config{})
	check(err)
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnOpen: func(c *loop.Conn) {
		_, _ = c.WriteString("welcome\n")
		_ = c.Close() // sends it first
	}}, loop.ConnConfig{})
	check(err)

	c, err := l.Dial(ctx, "tcp", ln.Addr().String(), &loop.Handler{
		OnData:  loop.Lines(80, func(_ *loop.Conn, line []byte) { fmt.Printf("%s\n", line) }),
		OnClose: func(_ *loop.Conn, err error) { fmt.Println("closed:", err) },
	}, loop.ConnConfig{}).Await(ctx)
	check(err)
	<-c.Closed().Done()
	check(l.Shutdown(ctx))
	// Output:
	// welcome
	// closed: <nil>
}

func ExampleLines() {
	l, err := loop.New(loop.Config{})
	check(err)
	var count loop.Key[int] // each connection has its own
	number := &loop.Handler{OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
		count.Set(c, count.Get(c)+1)
		_, _ = fmt.Fprintf(c, "%d: %s\n", count.Get(c), line)
	})}
	ln, err := l.Listen("tcp", "127.0.0.1:0", number, loop.ConnConfig{})
	check(err)

	exchange(ln.Addr(), "one\r\ntwo\nthree")
	check(l.Shutdown(context.Background()))
	// Output:
	// 1: one
	// 2: two
	// 3: three
}

func ExampleLoop_ListenPacket() {
	l, err := loop.New(loop.Config{})
	check(err)
	server, err := l.ListenPacket("udp", "127.0.0.1:0", &loop.PacketHandler{
		OnPacket: func(c *loop.PacketConn, p []byte, from netip.AddrPort) { _, _ = c.WriteTo(bytes.ToUpper(p), from) },
	}, loop.PacketConfig{})
	check(err)

	nc, err := net.Dial("udp", server.LocalAddr().String())
	check(err)
	defer nc.Close()
	_, err = io.WriteString(nc, "ping")
	check(err)
	_, err = io.CopyN(os.Stdout, nc, 4)
	check(err)
	check(l.Shutdown(context.Background()))
	// Output: PING
}

func ExampleAdoptFile() {
	l, err := loop.New(loop.Config{})
	check(err)
	r, w, err := os.Pipe()
	check(err)
	c, err := loop.AdoptFile(r, &loop.Handler{
		OnData: loop.Lines(80, func(_ *loop.Conn, line []byte) { fmt.Printf("%s\n", line) }),
	}, loop.ConnConfig{})
	check(err)
	_, err = l.Register(c).Await(context.Background())
	check(err)

	_, err = w.WriteString("through a pipe\n")
	check(err)
	check(w.Close())
	<-c.Closed().Done()
	check(l.Shutdown(context.Background()))
	// Output: through a pipe
}
