package loop_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func ExampleConn_SendFile() {
	f, err := os.CreateTemp("", "page")
	check(err)
	defer os.Remove(f.Name())
	defer f.Close()
	_, err = f.WriteString("<p>hello</p>")
	check(err)
	l, err := loop.New(loop.Config{})
	check(err)
	ln, err := l.Listen("tcp", "127.0.0.1:0", loop.Serve(func(ctx context.Context, nc net.Conn) error {
		if _, err := io.WriteString(nc, "the text: "); err != nil {
			return err
		}
		_, err := loop.ConnOf(nc).SendFile(f, 3, 5).Await(ctx)
		return err
	}), loop.ConnConfig{})
	check(err)

	exchange(ln.Addr(), "")
	check(l.Shutdown(context.Background()))
	// Output: the text: hello
}

// PostgreSQL's messages have a type, and then a length that counts itself.
func ExampleFrames() {
	l, err := loop.New(loop.Config{})
	check(err)
	postgres := loop.LengthField{Offset: 1, Width: 4, Adjust: -4}
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnData: loop.Frames(postgres, 1<<20, func(c *loop.Conn, header, body []byte) {
		_, _ = fmt.Fprintf(c, "type %c, body %q\n", header[0], body)
	})}, loop.ConnConfig{})
	check(err)

	exchange(ln.Addr(), "Q\x00\x00\x00\x09BEGIN"+"X\x00\x00\x00\x04")
	check(l.Shutdown(context.Background()))
	// Output:
	// type Q, body "BEGIN"
	// type X, body ""
}

func ExampleBroadcast() {
	l, err := loop.New(loop.Config{})
	check(err)
	everyone, err := loop.NewBroadcast(loop.BroadcastConfig{MaxOutput: 1 << 20})
	check(err)
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnOpen: func(c *loop.Conn) {
		if err := everyone.Add(c); err != nil {
			c.Abort(err)
		}
		everyone.Send(fmt.Appendf(nil, "%d here\n", everyone.Len()))
	}}, loop.ConnConfig{})
	check(err)

	first, err := net.Dial("tcp", ln.Addr().String())
	check(err)
	lines := bufio.NewScanner(first)
	lines.Scan()
	exchange(ln.Addr(), "")
	lines.Scan()
	fmt.Println("the first heard:", lines.Text())
	check(errors.Join(first.Close(), l.Shutdown(context.Background())))
	// Output:
	// 2 here
	// the first heard: 2 here
}

// Two listeners are one server, with one limit and one drain, which waits for the request that is held.
func ExampleListener_Drain() {
	l, err := loop.New(loop.Config{})
	check(err)
	started := promise.New[struct{}](l)
	slow := &loop.Handler{OnData: loop.Lines(80, func(c *loop.Conn, _ []byte) {
		release := c.Hold()
		started.Resolve(struct{}{})
		scheduled.Sleep(l, 10*time.Millisecond).OnComplete(func(struct{}, error) {
			_, _ = c.WriteString("the reply\n")
			release()
		})
	})}
	public, err := l.ListenWith("tcp", "127.0.0.1:0", loop.ListenConfig{Handler: slow, MaxConns: 1000})
	check(err)
	_, err = l.ListenWith("local", "", loop.ListenConfig{Handler: slow, Join: public})
	check(err)

	nc, err := net.Dial("tcp", public.Addr().String())
	check(err)
	_, err = io.WriteString(nc, "a request\n")
	check(err)
	<-started.Future().Done()
	drained := public.Drain(time.Minute)
	_, err = io.Copy(os.Stdout, nc)
	check(errors.Join(err, nc.Close()))
	_, err = drained.Await(context.Background())
	fmt.Println("drained:", err)
	check(l.Shutdown(context.Background()))
	// Output:
	// the reply
	// drained: <nil>
}

// The server sends heartbeats, and drops a peer that does not answer them.
func ExampleHandler_heartbeat() {
	l, err := loop.New(loop.Config{})
	check(err)
	closed := promise.New[error](l)
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{
		OnWriteIdle: func(c *loop.Conn) { _, _ = c.WriteString("ping\n") },
		OnClose:     func(_ *loop.Conn, err error) { closed.Resolve(err) },
	}, loop.ConnConfig{WriteIdleTimeout: 100 * time.Millisecond, ReadIdleTimeout: 300 * time.Millisecond})
	check(err)

	_, err = l.Dial(context.Background(), "tcp", ln.Addr().String(), nil, loop.ConnConfig{}).Await(context.Background())
	check(err)
	cause, err := closed.Future().Await(context.Background())
	fmt.Println("timed out:", errors.Is(cause, os.ErrDeadlineExceeded))
	check(errors.Join(err, l.Shutdown(context.Background())))
	// Output: timed out: true
}

// A socket from package net, such as a multicast one, is served by a routine through a view.
func ExampleAdoptPacket() {
	ctx := context.Background()
	pc, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(err)
	socket, err := loop.AdoptPacket(pc, nil, loop.PacketConfig{})
	check(err)
	view := socket.NetPacketConn()
	l, err := loop.New(loop.Config{})
	check(err)
	_, err = l.Register(socket).Await(ctx)
	check(err)

	text, err := executor.Async(ctx, l, func(context.Context) (string, error) {
		if _, err := view.WriteTo([]byte("to myself"), view.LocalAddr()); err != nil {
			return "", err
		}
		buffer := make([]byte, 1500)
		n, _, err := view.ReadFrom(buffer)
		return string(buffer[:n]), err
	}).Await(ctx)
	fmt.Println(text, err)
	check(l.Shutdown(ctx))
	// Output: to myself <nil>
}
