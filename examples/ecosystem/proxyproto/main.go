// Proxyproto serves the clients of a load balancer that speaks the PROXY protocol, with github.com/pires/go-proxyproto.
// It echoes each line with the address of the client behind the balancer.
//
//	go run ./proxyproto [-addr 127.0.0.1:7000]
//	printf 'PROXY TCP4 192.0.2.7 192.0.2.1 4000 80\r\nhello\n' | nc -N 127.0.0.1 7000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"

	"github.com/pires/go-proxyproto"

	"github.com/eddy/eddy/examples/internal/serve"
	"github.com/eddy/eddy/loop"
)

// A balanced listener takes only connections that begin with a header. It believes that, so nobody but the balancer may
// be able to reach it.
type balanced struct{ *net.TCPListener }

func (l balanced) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return client{proxyproto.NewConn(tcp, proxyproto.WithPolicy(proxyproto.REQUIRE)), tcp}, nil
}

// A client adds two methods to the library's connection. A *proxyproto.Listener can be adopted as it is, but then eddy
// cannot half close a connection, reset it, or ask what its peer has received.
type client struct {
	*proxyproto.Conn
	tcp *net.TCPConn
}

func (c client) NetConn() net.Conn { return c.tcp }
func (c client) CloseWrite() error { return c.tcp.CloseWrite() }

// The header has been read before any callback runs, so RemoteAddr does not wait.
var echo = &loop.Handler{OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
	_, _ = fmt.Fprintf(c, "%v: %s\n", c.RemoteAddr(), line) // OnClose would have the reason
})}

func listen(l *loop.Loop, nl net.Listener) error {
	ln, err := loop.AdoptListener(nl, loop.ListenConfig{Handler: echo})
	if err != nil {
		return errors.Join(err, nl.Close())
	}
	_, err = l.Register(ln).Await(context.Background())
	return err
}

func run(address string) error {
	l, err := loop.New(loop.Config{})
	if err != nil {
		return err
	}
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return err
	}
	tcp, err := net.ListenTCP("tcp", at)
	if err != nil {
		return err
	}
	if err := listen(l, balanced{tcp}); err != nil {
		return err
	}
	return serve.UntilSignal(tcp.Addr(), l)
}

func main() {
	address := flag.String("addr", "127.0.0.1:7000", "where to listen")
	flag.Parse()
	if err := run(*address); err != nil {
		log.Fatal(err)
	}
}
