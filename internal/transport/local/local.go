// Package local is the transport inside one process. It has no descriptors and no goroutines: a write copies into
// the peer's bounded buffer and tells the peer's loop.
package local

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// Network is the name under which this transport is listened and dialed on.
const Network = "local"

const defaultBacklog = 4096 // connections that a listener has yet to accept

var (
	// mu guards names and every acceptor. It is taken before a connection's lock.
	mu    sync.Mutex
	names = map[string]*acceptor{}

	serial atomic.Uint64
)

// Addr returns the address that has the given name.
func Addr(name string) net.Addr { return transport.Name{Net: Network, Name: name} }

// freshName is what a port that the kernel chooses is to TCP.
func freshName() string { return "@" + strconv.FormatUint(serial.Add(1), 10) }

type acceptor struct {
	name    string
	options netpoll.Options
	sink    transport.Sink
	backlog []*stream
	limit   int // of backlog
}

// Listen claims name, or an unused one if that is empty. Its error is complete, as package net's are.
func Listen(name string, o netpoll.Options) (transport.Acceptor, error) {
	mu.Lock()
	defer mu.Unlock()
	if names[name] != nil {
		return nil, &net.OpError{Op: "listen", Net: Network, Addr: Addr(name), Err: syscall.EADDRINUSE}
	}
	for name == "" || names[name] != nil {
		name = freshName()
	}
	a := &acceptor{name: name, options: o, limit: defaultBacklog}
	names[name] = a
	return a, nil
}

// Connect returns a stream that is established at once, and whose other end waits in the listener's backlog.
func Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	mu.Lock()
	defer mu.Unlock()
	a := names[to.String()]
	switch {
	case a == nil:
		return nil, syscall.ECONNREFUSED
	case len(a.backlog) >= a.limit:
		return nil, fmt.Errorf("%w: %d connections are waiting to be accepted", syscall.ECONNREFUSED, len(a.backlog))
	}
	client, server := newPair(Addr(freshName()), to, o, a.options)
	a.backlog = append(a.backlog, server)
	if a.sink != nil {
		a.sink.Notify(netpoll.Readable)
	}
	return client, nil
}

func (a *acceptor) LocalAddr() net.Addr     { return Addr(a.name) }
func (*acceptor) Want(netpoll.Events) error { return nil }

func (a *acceptor) Attach(_ *transport.Poller, sink transport.Sink) error {
	mu.Lock()
	defer mu.Unlock()
	a.sink = sink
	sink.Notify(netpoll.Readable)
	return nil
}

func (*acceptor) File() (*os.File, error) { return nil, transport.ErrNoSocket }

func (a *acceptor) SetBacklog(n int) error {
	mu.Lock()
	defer mu.Unlock()
	a.limit = n
	return nil
}

func (a *acceptor) Detach() {
	mu.Lock()
	defer mu.Unlock()
	a.sink = nil
}

func (a *acceptor) Accept() (transport.Stream, error) {
	mu.Lock()
	defer mu.Unlock()
	if len(a.backlog) == 0 {
		return nil, netpoll.ErrAgain
	}
	s := a.backlog[0]
	a.backlog[0], a.backlog = nil, a.backlog[1:]
	return s, nil
}

func (a *acceptor) Close() error {
	mu.Lock()
	defer mu.Unlock()
	delete(names, a.name)
	for _, s := range a.backlog {
		s.end(syscall.ECONNRESET)
	}
	a.sink, a.backlog = nil, nil
	return nil
}
