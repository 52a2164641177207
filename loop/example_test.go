package loop_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/textproto"
	"os"
	"time"

	"github.com/eddy/eddy/executor"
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

func ExampleServe() {
	l, err := loop.New(loop.Config{})
	check(err)
	lines := 0 // all the connections share it, with no lock
	number := loop.Serve(func(_ context.Context, nc net.Conn) error {
		in := bufio.NewReader(nc)
		for {
			line, err := in.ReadSlice('\n') // the loop serves the others meanwhile
			if err != nil {
				return err
			}
			lines++
			if _, err := fmt.Fprintf(nc, "%d: %s", lines, line); err != nil {
				return err
			}
		}
	})
	ln, err := l.Listen("tcp", "127.0.0.1:0", number, loop.ConnConfig{})
	check(err)

	exchange(ln.Addr(), "one\ntwo\n")
	exchange(ln.Addr(), "three\n")
	check(l.Shutdown(context.Background()))
	// Output:
	// 1: one
	// 2: two
	// 3: three
}

// A routine that waits for something other than its connection holds a shutdown, and so has to watch for one.
func ExampleServe_shutdown() {
	l, err := loop.New(loop.Config{})
	check(err)
	news := make(chan string)
	subscribe := loop.Serve(func(ctx context.Context, nc net.Conn) error {
		ctx, cancel := executor.UntilShutdown(ctx, loop.ConnOf(nc).Loop())
		defer cancel()
		for {
			item, _, err := executor.Receive(ctx, news)
			if err != nil {
				_, err = fmt.Fprintln(nc, "goodbye")
				return err
			}
			if _, err := fmt.Fprintln(nc, item); err != nil {
				return err
			}
		}
	})
	ln, err := l.Listen("tcp", "127.0.0.1:0", subscribe, loop.ConnConfig{})
	check(err)

	go func() {
		news <- "extra"
		l.ShutdownGracefully(0, time.Minute)
	}()
	exchange(ln.Addr(), "")
	<-l.Terminated().Done()
	// Output:
	// extra
	// goodbye
}

// A client library that works on its caller's goroutine runs in a routine as it is.
func ExampleLoop_DialContext() {
	ctx := context.Background()
	l, err := loop.New(loop.Config{})
	check(err)
	ln, err := l.Listen("tcp", "127.0.0.1:0", loop.Serve(func(_ context.Context, nc net.Conn) error {
		return textproto.NewConn(nc).PrintfLine("220 welcome")
	}), loop.ConnConfig{})
	check(err)

	greeting, err := executor.Async(ctx, l, func(ctx context.Context) (string, error) {
		nc, err := l.DialContext(ctx, "tcp", ln.Addr().String())
		if err != nil {
			return "", err
		}
		text := textproto.NewConn(nc)
		defer text.Close()
		_, greeting, err := text.ReadResponse(220)
		return greeting, err
	}).Await(ctx)
	fmt.Println(greeting, err)
	check(l.Shutdown(ctx))
	// Output: welcome <nil>
}

// A library that has goroutines of its own takes the same function.
func ExampleLoop_DialContext_http() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer server.Close()
	ctx := context.Background()
	l, err := loop.New(loop.Config{})
	check(err)

	client := &http.Client{Transport: &http.Transport{DialContext: l.DialContext}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
	check(err)
	response, err := client.Do(request)
	check(err)
	fmt.Println(response.Status)
	check(response.Body.Close())
	client.CloseIdleConnections()
	check(l.Shutdown(ctx))
	// Output: 418 I'm a teapot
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

	exchange(ln.Addr(), "one\r\ntwo\nthree\n")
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
