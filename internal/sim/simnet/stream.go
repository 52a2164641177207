package simnet

import (
	"io"
	"net"
	"os"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A stream is one end of a connection. This file is what its owner sees, and wire.go what passes between the ends.
type stream struct {
	endpoint
	peer  *stream
	link  *link
	whole bool // its reads and writes are never short

	established bool
	forgotten   bool          // by its host, in a power cut
	errno       syscall.Errno // why the connection broke

	in     []byte // has arrived
	inRoom int
	eof    bool

	out         []segment // on its way, or waiting for room at the peer
	outRoom     int
	unconfirmed int // bytes that were written and have not arrived
	shut        bool
	pumping     bool // a step will look at out

	writer  Cause // of the channel's latest write
	arrival int   // the step of the latest delivery
}

// Connect implements [transport.Network].
func (h *Host) Connect(to net.Addr, o netpoll.Options) (transport.Stream, error) {
	return h.connect(to, o, false)
}

// ConnectWhole returns a stream that always reads and writes as much as it can.
func (h *Host) ConnectWhole(to net.Addr) (transport.Stream, error) {
	return h.connect(to, netpoll.Options{}, true)
}

func (h *Host) connect(to net.Addr, o netpoll.Options, whole bool) (transport.Stream, error) {
	n := h.net
	n.mu.Lock()
	defer n.mu.Unlock()
	local, target := named(to.Network(), "@"), h
	if tcp, ok := to.(*net.TCPAddr); ok {
		var err error
		if local, err = n.listeners.choose(h, "tcp", source(o)); err != nil {
			return nil, err
		}
		if target = h.find(tcp.IP.String()); target == nil {
			return nil, os.NewSyscallError("connect", syscall.EHOSTUNREACH)
		}
		to = target.addr("tcp", tcp.AddrPort().Port())
	} else if listeners := n.listeners[placeOf(to)]; len(listeners) > 0 {
		target = listeners[0].host
	}
	l := n.link(h, target)
	near := &stream{endpoint: endpoint{net: n, host: h, local: local}, link: l, whole: whole}
	far := &stream{endpoint: endpoint{net: n, host: target, local: to}, link: l, established: true}
	near.peer, far.peer = far, near
	if tcp, ok := local.(*net.TCPAddr); ok {
		near.dialed = tcp.AddrPort().Port()
		h.dialing[near.dialed]++
	}
	near.size(o)
	l.add(near, far)
	near.send(dial, nil)
	return near, nil
}

// source returns the address that a socket is bound to before it connects.
func source(o netpoll.Options) string {
	if o.LocalAddr.IsValid() {
		return o.LocalAddr.String()
	}
	return ":0"
}

func (s *stream) size(o netpoll.Options) {
	s.inRoom, s.outRoom = s.net.buffer(o.ReadBuffer), s.net.buffer(o.WriteBuffer)
}

func (s *stream) RemoteAddr() net.Addr       { return s.peer.local }
func (s *stream) Socket() (netpoll.FD, bool) { return 0, false }

func (s *stream) Establish() error {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	switch {
	case s.established:
		return nil
	case s.errno != 0:
		return os.NewSyscallError("connect", s.errno)
	}
	return netpoll.ErrAgain
}

func (s *stream) portion(n int) int {
	if s.whole {
		return n
	}
	return s.net.env.Portion(n)
}

// Read gives what arrived before a reset, and then the error, as Linux does.
func (s *stream) Read(p []byte) (int, error) {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	switch s.net.env.Reading(s.arrival); {
	case len(s.in) > 0:
	case s.eof:
		return 0, io.EOF
	case s.errno != 0:
		return 0, os.NewSyscallError("read", s.errno)
	default:
		return 0, netpoll.ErrAgain
	}
	most := min(len(p), len(s.in))
	n := copy(p, s.in[:s.portion(most)])
	if n < most {
		s.peer.note("short read", n, Cause{Step: s.arrival})
	}
	s.in, s.inRoom = s.in[n:], s.inRoom+n
	s.peer.pump()
	return n, nil
}

func (s *stream) Write(buffers [][]byte) (int, error) {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	switch {
	case s.errno != 0:
		return 0, os.NewSyscallError("write", s.errno)
	case s.shut || s.closed:
		return 0, os.NewSyscallError("write", syscall.EPIPE)
	case s.outRoom == 0:
		return 0, netpoll.ErrAgain
	}
	size := 0
	for _, p := range buffers {
		size += len(p)
	}
	data, n := make([]byte, s.portion(min(size, s.outRoom))), 0
	for _, p := range buffers {
		n += copy(data[n:], p)
	}
	s.outRoom, s.unconfirmed = s.outRoom-n, s.unconfirmed+n
	s.send(payload, data)
	s.net.noteSend(s.host, s.peer.host, s.way())
	return n, nil
}

// Written implements [transport.Witness].
func (s *stream) Written() {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	s.writer = s.net.env.Cause()
}

func (s *stream) CloseWrite() error {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	if s.errno != 0 {
		return os.NewSyscallError("shutdown", s.errno)
	}
	s.finish()
	return nil
}

func (s *stream) finish() {
	if !s.shut {
		s.shut = true
		s.send(end, nil)
	}
}

// Delivery is TCP's: a byte is confirmed once the peer's buffer has it.
func (s *stream) Delivery() (transport.Delivery, int, error) {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	switch {
	case s.unconfirmed > 0 && s.errno != 0:
		return transport.Unconfirmed, s.unconfirmed, os.NewSyscallError("write", s.errno)
	case s.unconfirmed > 0 && !s.asGoodAsArrived():
		return transport.Unconfirmed, s.unconfirmed, nil
	case len(s.out) > 0 || s.errno != 0:
		return transport.Safe, 0, nil
	}
	return transport.Delivered, 0, nil
}

// asGoodAsArrived reports whether only steps, and neither time nor a fault, lie between the bytes and the peer's
// buffer. On loopback a kernel would have put them there within the write.
func (s *stream) asGoodAsArrived() bool {
	return !s.blocked() && len(s.out) > 0 && !s.peer.closed && s.unconfirmed <= s.peer.inRoom && s.net.conditions.Reset == 0 &&
		s.out[len(s.out)-1].at <= s.net.env.Elapsed()
}

// Close with input unread is a reset, as in TCP.
func (s *stream) Close() error {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	if len(s.in) > 0 || !s.established {
		s.abort()
	} else {
		s.release()
		s.finish()
	}
	return nil
}

func (s *stream) Reset() error {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	s.abort()
	return nil
}

// Other returns the other end of one of this package's streams.
func Other(end transport.Stream) transport.Stream {
	s, _ := end.(*stream)
	return s.peer
}
