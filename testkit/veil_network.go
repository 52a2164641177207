package testkit

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"

	"github.com/eddy/eddy/internal/sim/simnet"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// This file is the network as a program sees it under a veil. It orders a dial before its accept, a write before the read of its
// bytes, and a close before the read that meets it.

// An outcome is what a clerk brings back from the network.
type outcome struct {
	n     int
	data  []byte
	after *edge // what the caller now follows; or nil
	err   error

	call  string // with errno, the parts of an *os.SyscallError
	errno syscall.Errno
	host  string // that was not found
}

func (v *veil) do(fn func() outcome) outcome {
	o := asked(v, func() outcome {
		o := fn()
		if failed, ok := o.err.(*os.SyscallError); ok { //nolint:errorlint // a transport does not wrap it
			o.call = failed.Syscall
			o.errno, _ = failed.Err.(syscall.Errno) //nolint:errorlint // likewise
		}
		if failed, ok := o.err.(*net.DNSError); ok { //nolint:errorlint // likewise
			o.host = failed.Name
		}
		return o
	})
	switch {
	case o.host != "":
		o.err = simnet.NoSuchHost(string(clone(o.host)))
	case o.errno != 0:
		o.err = os.NewSyscallError(o.call, o.errno)
	case !slices.Contains([]error{nil, netpoll.ErrAgain, io.EOF, net.ErrClosed}, o.err): // it is rare, and not worth a copy
		v.all.acquire()
	}
	if o.after != nil {
		o.after.acquire()
	}
	return o
}

func (v *veil) try(fn func() error) error {
	return v.do(func() outcome { return outcome{err: fn()} }).err
}

// An address is a net.Addr by value.
type address struct {
	network string
	place   netip.AddrPort
	name    string
}

// addr returns a copy of what get returns.
func (v *veil) addr(get func() net.Addr) net.Addr {
	a := asked(v, func() address {
		switch a := get().(type) {
		case nil:
			return address{}
		case interface{ AddrPort() netip.AddrPort }:
			return address{network: get().Network(), place: a.AddrPort()}
		default:
			return address{network: a.Network(), name: a.String()}
		}
	})
	switch a.network {
	case "":
		return nil
	case "tcp":
		return net.TCPAddrFromAddrPort(a.place)
	case "udp":
		return net.UDPAddrFromAddrPort(a.place)
	case "unix":
		return &net.UnixAddr{Net: "unix", Name: string(clone(a.name))}
	}
	return transport.Name{Net: string(clone(a.network)), Name: string(clone(a.name))}
}

type veiledNetwork struct {
	veil *veil
	raw  transport.Network
}

// open returns something of the simulation's, which only a clerk may look into.
func open[T any](v *veil, fn func() (T, error)) (T, error) {
	raw := new(T)
	err := v.try(func() (err error) {
		*raw, err = fn()
		return err
	})
	return peek(raw), err
}

func (n veiledNetwork) Resolve(network, address string) ([]net.Addr, error) {
	all, err := open(n.veil, func() ([]net.Addr, error) { return n.raw.Resolve(network, address) })
	if err != nil {
		return nil, err
	}
	return []net.Addr{n.veil.addr(func() net.Addr { return all[0] })}, nil // a simulated host has one
}

func (n veiledNetwork) Lookup(_ context.Context, network, address string) ([]net.Addr, error) {
	return n.Resolve(network, address)
}

func (n veiledNetwork) Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	dialed := released()
	raw, err := open(n.veil, func() (transport.Stream, error) {
		raw, err := n.raw.Connect(to, o)
		if err == nil {
			n.veil.wayFrom(raw).dialed = dialed
		}
		return raw, err
	})
	if err != nil {
		return nil, err
	}
	return n.veil.stream(raw), nil
}

func (n veiledNetwork) Listen(network, address string, o transport.ListenOptions) (transport.Acceptor, error) {
	raw, err := open(n.veil, func() (transport.Acceptor, error) { return n.raw.Listen(network, address, o) })
	if err != nil {
		return nil, err
	}
	return veiledAcceptor{n.veil.endpoint(raw), raw}, nil
}

func (n veiledNetwork) ConnectPackets(to net.Addr, o netpoll.Options) (transport.Packets, error) {
	return n.packets(func() (transport.Packets, error) { return n.raw.ConnectPackets(to, o) })
}

func (n veiledNetwork) ListenPackets(network, address string, o transport.ListenOptions) (transport.Packets, error) {
	return n.packets(func() (transport.Packets, error) { return n.raw.ListenPackets(network, address, o) })
}

func (n veiledNetwork) packets(fn func() (transport.Packets, error)) (transport.Packets, error) {
	raw, err := open(n.veil, fn)
	if err != nil {
		return nil, err
	}
	return veiledPackets{n.veil.endpoint(raw), raw, n.veil.addr(func() net.Addr { return raw.RemoteAddr() })}, nil
}

type veiledEndpoint struct {
	veil     *veil
	endpoint transport.Endpoint
	local    net.Addr
}

func (v *veil) endpoint(raw transport.Endpoint) veiledEndpoint {
	return veiledEndpoint{v, raw, v.addr(func() net.Addr { return raw.LocalAddr() })}
}

func (e veiledEndpoint) LocalAddr() net.Addr     { return e.local }
func (veiledEndpoint) Want(netpoll.Events) error { return nil }
func (e veiledEndpoint) Detach()                 { e.veil.aside(func() { e.endpoint.Detach() }) }
func (e veiledEndpoint) Close() error            { return e.veil.try(func() error { return e.endpoint.Close() }) }

// Attach makes the first report itself, since a loop does less for one that comes from its own goroutine.
func (e veiledEndpoint) Attach(p *transport.Poller, sink transport.Sink) error {
	s := new(veiledSink)
	tell := e.veil.often(func() { sink.Notify(peek(&s.events)) })
	err := e.veil.try(func() error {
		defer func() { s.tell = tell }()
		return e.endpoint.Attach(p, s)
	})
	sink.Notify(netpoll.Readable | netpoll.Writable)
	return err
}

// A veiledSink is told with the network locked.
type veiledSink struct {
	tell   func() // nil until it is attached
	events netpoll.Events
}

func (s *veiledSink) Ready(events netpoll.Events) { s.Notify(events) }

func (s *veiledSink) Notify(events netpoll.Events) {
	if s.tell != nil {
		s.events = events
		s.tell()
	}
}

type veiledAcceptor struct {
	veiledEndpoint
	raw transport.Acceptor
}

func (a veiledAcceptor) Accept() (transport.Stream, error) {
	raw := new(transport.Stream)
	o := a.veil.do(func() (o outcome) {
		if *raw, o.err = a.raw.Accept(); o.err == nil {
			o.after = a.veil.wayFrom(simnet.Other(*raw)).dialed
		}
		return o
	})
	if o.err != nil {
		return nil, o.err
	}
	return a.veil.stream(peek(raw)), nil
}

func (a veiledAcceptor) SetBacklog(n int) error {
	return a.veil.try(func() error { return a.raw.SetBacklog(n) })
}
func (veiledAcceptor) File() (*os.File, error) { return nil, transport.ErrNoSocket }

// ways is guarded by the veil's mu.
type ways struct {
	streams map[transport.Stream]*way
	packets map[netip.AddrPort]*edge // by sender
}

// A way is what one end of a connection has done. Only steps use it.
type way struct {
	dialed, closed *edge
	writes         []write // whose bytes have not all been read
	written, read  int
}

type write struct {
	upTo int
	edge *edge
}

func released() *edge {
	e := new(edge)
	e.release()
	return e
}

func (v *veil) wayFrom(end transport.Stream) *way {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ways.streams[end] == nil {
		v.ways.streams[end] = new(way)
	}
	return v.ways.streams[end]
}

// take returns the edge of the last of n more bytes, or nil if a Peer has sent them.
func (w *way) take(n int) *edge {
	w.read += n
	for len(w.writes) > 0 && w.writes[0].upTo < w.read {
		w.writes = w.writes[1:]
	}
	if len(w.writes) == 0 {
		return nil
	}
	return w.writes[0].edge
}

type veiledStream struct {
	veiledEndpoint
	raw    transport.Stream
	remote net.Addr
}

func (v *veil) stream(raw transport.Stream) transport.Stream {
	return veiledStream{v.endpoint(raw), raw, v.addr(func() net.Addr { return raw.RemoteAddr() })}
}

func (s veiledStream) RemoteAddr() net.Addr     { return s.remote }
func (veiledStream) Socket() (netpoll.FD, bool) { return 0, false }
func (s veiledStream) Establish() error         { return s.veil.try(func() error { return s.raw.Establish() }) }
func (s veiledStream) CloseWrite() error        { return s.end(transport.Stream.CloseWrite) }
func (s veiledStream) Close() error             { return s.end(transport.Stream.Close) }
func (s veiledStream) Reset() error             { return s.end(transport.Stream.Reset) }

func (s veiledStream) end(how func(transport.Stream) error) error {
	closed := released()
	return s.veil.try(func() error {
		if w := s.veil.wayFrom(s.raw); w.closed == nil {
			w.closed = closed
		}
		return how(s.raw)
	})
}

func (s veiledStream) Read(p []byte) (int, error) {
	size := len(p)
	o := s.veil.do(func() (o outcome) {
		o.data = make([]byte, size)
		o.n, o.err = s.raw.Read(o.data)
		if w := s.veil.wayFrom(simnet.Other(s.raw)); o.n > 0 {
			o.after = w.take(o.n)
		} else if o.err != netpoll.ErrAgain { //nolint:errorlint // a transport does not wrap it
			o.after = w.closed
		}
		return o
	})
	return copy(p, clone(o.data[:o.n])), o.err
}

// maxWrite is more than a socket's buffer takes, as a rule.
const maxWrite = 1 << 20

func (s veiledStream) Write(buffers [][]byte) (int, error) {
	var own []byte
	for _, p := range buffers {
		own = append(own, p[:min(len(p), maxWrite-len(own))]...)
	}
	written := released()
	o := s.veil.do(func() (o outcome) {
		if o.n, o.err = s.raw.Write([][]byte{own}); o.n > 0 {
			w := s.veil.wayFrom(s.raw)
			w.written += o.n
			w.writes = append(w.writes, write{w.written, written})
		}
		return o
	})
	return o.n, o.err
}

func (s veiledStream) Delivery() (transport.Delivery, int, error) {
	d := new(transport.Delivery)
	o := s.veil.do(func() (o outcome) {
		*d, o.n, o.err = s.raw.Delivery()
		return o
	})
	return peek(d), o.n, o.err
}

type veiledPackets struct {
	veiledEndpoint
	raw    transport.Packets
	remote net.Addr
}

func (s veiledPackets) RemoteAddr() net.Addr { return s.remote }

func (s veiledPackets) Admit(size int, to netip.AddrPort) (netip.AddrPort, error) {
	return open(s.veil, func() (netip.AddrPort, error) { return s.raw.Admit(size, to) })
}

// sender returns the edge of all that has been sent from an address.
func (v *veil) sender(from func() netip.AddrPort) *edge {
	return asked(v, func() *edge {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.ways.packets[from()] == nil {
			v.ways.packets[from()] = new(edge)
		}
		return v.ways.packets[from()]
	})
}

func (s veiledPackets) Send(packets []transport.Packet, _ []netip.Addr) (int, error) {
	own := slices.Clone(packets)
	for i := range own {
		own[i].Data = slices.Clone(own[i].Data)
	}
	s.veil.sender(func() netip.AddrPort { return netip.MustParseAddrPort(s.raw.LocalAddr().String()) }).release()
	o := s.veil.do(func() (o outcome) {
		o.n, o.err = s.raw.Send(own, nil)
		return o
	})
	return o.n, o.err
}

func (s veiledPackets) Receive(packets []transport.Packet, _ []netip.Addr) (int, error) {
	theirs := make([]transport.Packet, len(packets))
	for i, p := range packets {
		theirs[i].Data = make([]byte, len(p.Data))
	}
	o := s.veil.do(func() (o outcome) {
		o.n, o.err = s.raw.Receive(theirs, nil)
		return o
	})
	for i := range o.n {
		p, room := peek(&theirs[i]), packets[i].Data
		s.veil.sender(func() netip.AddrPort { return p.Addr }).acquire()
		packets[i] = transport.Packet{Data: room[:copy(room, clone(p.Data))], Addr: p.Addr}
	}
	return o.n, o.err
}
