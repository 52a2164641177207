// Package transport states what a channel needs from whatever carries its bytes: kernel sockets, pipes inside the
// process, a blocking net.Conn, TLS over any of those, or a simulation. Buffering, back-pressure and the close
// sequence are not a transport's business; package loop has them once, for all.
//
// No method blocks, except Lookup. Where one would, it returns [netpoll.ErrAgain] itself, unwrapped, and the [Sink]
// is told when to try again. An endpoint's methods are called by one goroutine at a time, except that any may ask
// for its addresses, even after Close. Errors are bare causes, to which the channel adds the operation and addresses.
package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/eddy/eddy/netpoll"
)

// A Poller is a loop's poller. A loop on a platform without one, or in a simulation, has nil.
type Poller = netpoll.Poller[Sink]

// A Sink is the channel that an endpoint reports to. A report for no reason does no harm.
type Sink interface {
	// Ready is for events from the poller. The loop calls it on each turn while the condition holds and is wanted.
	Ready(netpoll.Events)

	// Notify is for an endpoint that finds out for itself. It need say so only when something changes, wanted or
	// not: the channel goes on trying until it gets ErrAgain. Any goroutine may call it, with locks held.
	Notify(netpoll.Events)
}

// An Endpoint is the far side of a channel.
type Endpoint interface {
	// Attach starts the reports to sink, beginning with what is ready already. Nothing is wanted yet.
	Attach(poller *Poller, sink Sink) error
	// Detach ends them. The endpoint may then be attached again, to another loop.
	Detach()
	// Want says which events the poller is to report.
	Want(netpoll.Events) error
	// Close detaches the endpoint and releases it. What it has taken is still delivered. It is called once.
	Close() error
	LocalAddr() net.Addr
}

// A Stream carries bytes in order, both ways.
type Stream interface {
	Endpoint
	RemoteAddr() net.Addr

	// Establish returns nil once the stream can carry bytes. Until then it is called again after each report, and
	// the stream asks the poller for what it needs by itself.
	Establish() error
	// Read returns some bytes or an error, never both. After the last byte the error is io.EOF.
	Read(p []byte) (int, error)
	// Write returns how many bytes of the buffers have gone as far as a kernel's buffer, or else an error. It keeps
	// no reference to them. The next call begins with the first byte not counted, so a stream may start on a copy of
	// up to [MaxBegun] bytes, return ErrAgain, and count those bytes in a later call.
	Write(buffers [][]byte) (int, error)
	// CloseWrite sends the end of input to the peer. After ErrAgain it is called again when the stream is writable.
	CloseWrite() error
	// Delivery says what has become of the bytes that Write has counted. pending falls as the peer takes them, and
	// its unit is the stream's own. An error means that the rest will never arrive, and may be given only once.
	Delivery() (d Delivery, pending int, err error)
	// Reset is Close that drops what is undelivered, and gives the peer an error.
	Reset() error
	// Socket returns the descriptor on which a [netpoll.Transfer] may stand in for Read and Write, if there is one.
	Socket() (fd netpoll.FD, ok bool)
}

// MaxBegun is the most bytes that a [Stream] may have begun to send and not counted.
const MaxBegun = 64 << 10

// A Delivery is what a stream knows of the bytes that it has taken.
type Delivery uint8

// The deliveries.
const (
	Delivered   Delivery = iota // The peer has them all.
	Safe                        // The peer has yet to take something, but Close cannot lose any of the bytes.
	Unconfirmed                 // The peer has yet to confirm some, which a reset would lose.
	Unknown                     // The stream cannot tell.
)

// An Acceptor yields streams. Once Close has returned, its address is free.
type Acceptor interface {
	Endpoint
	// Accept returns net.ErrClosed if it will never yield another. After any other error it is tried again later.
	Accept() (Stream, error)
	// SetBacklog bounds the connections that wait for Accept.
	SetBacklog(n int) error
	// File returns a duplicate of the socket. From then on, Close leaves a Unix socket's path alone.
	File() (*os.File, error)
}

// A Stopper is an [Acceptor] that takes connections from the kernel ahead of its channel.
type Stopper interface {
	// Stop stops listening. Accept yields the connections that were taken, and then net.ErrClosed.
	Stop()
}

// A Lender is a [Stream] that may have a descriptor. Any goroutine may call Lend, but not during Close or after it.
type Lender interface {
	// Lend returns a function that calls use with the descriptor. It must be called once, and may be after Close.
	Lend() (control func(use func(fd uintptr)) error, err error)
}

// A Witness is a simulated [Stream], which traces bytes back to the step that wrote them.
type Witness interface {
	// Written says that the caller has just given the channel some. Any goroutine may call it.
	Written()
}

// ErrNoSocket is the error of an endpoint that is asked for a descriptor, and has none.
var ErrNoSocket = fmt.Errorf("the transport has no socket: %w", errors.ErrUnsupported)

// Packets carries datagrams, as package sock's ReceivePackets and SendPackets do. An endpoint that has only one
// address of its own ignores at and from.
type Packets interface {
	Endpoint
	// RemoteAddr is nil unless the endpoint is connected.
	RemoteAddr() net.Addr
	// Admit returns the address to give to Send for a datagram of that size, or why it could never be sent. An address
	// with a port and no host means this machine. A connected endpoint is asked about its peer. Any goroutine may call it.
	Admit(size int, to netip.AddrPort) (netip.AddrPort, error)
	Receive(packets []Packet, at []netip.Addr) (int, error)
	Send(packets []Packet, from []netip.Addr) (int, error)
}

// A Network makes endpoints. Network names are in lower case, and were checked. Any goroutine may call it.
type Network interface {
	// Resolve returns what there is to try for address, in order, or ErrAgain if that takes a Lookup.
	Resolve(network, address string) ([]net.Addr, error)
	Lookup(ctx context.Context, network, address string) ([]net.Addr, error)

	// Connect and ConnectPackets take an address that Resolve or Lookup returned.
	Connect(to net.Addr, o netpoll.Options) (Stream, error)
	ConnectPackets(to net.Addr, o netpoll.Options) (Packets, error)

	// Listen and ListenPackets may block if Resolve says that address takes a Lookup. Their errors are
	// complete, as package net's are.
	Listen(network, address string, o ListenOptions) (Acceptor, error)
	ListenPackets(network, address string, o ListenOptions) (Packets, error)
}

// ListenOptions are the settings of a socket that is bound to an address.
type ListenOptions struct {
	netpoll.Options
	ReusePort    bool
	ReplaceStale bool // see [ReplaceStale]
}

// A Provider is an executor's host that has a network of its own, as a simulation's does. A loop on such a host uses
// that network, and has no poller.
type Provider interface{ Network() Network }

// A Packet is a datagram, or room for one.
type Packet struct {
	// Data is the datagram's bytes.
	Data []byte

	// Addr is the sender of a datagram that was received, or the destination of one to send. If it is zero, the
	// destination is the connected peer.
	Addr netip.AddrPort
}
