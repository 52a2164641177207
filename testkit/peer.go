package testkit

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// A Peer is the far end of a TCP connection, worked by the test itself. Each method steps the simulation until it is
// idle, except as [Peer.Send] and [Sim.Together] say. None moves the clock, so with latency the test has to
// [Sim.Advance]. Its bytes go as they are, without TLS.
type Peer struct {
	sim     *Sim
	stream  transport.Stream
	conn    *loop.Conn
	unsent  []byte
	closing bool // the end of input follows unsent
	shut    bool // and has been sent
	closed  bool
	err     error
}

// Serve returns a Peer that is connected to h alone, on a loop of its own. The hosts are "peer" and "handler".
func (s *Sim) Serve(h *loop.Handler, cfg loop.ConnConfig) *Peer {
	s.t.Helper()
	return s.serve(s.Loop(handlerHost), h, cfg)
}

const handlerHost = "handler"

func (s *Sim) serve(l *loop.Loop, h *loop.Handler, cfg loop.ConnConfig) *Peer {
	s.t.Helper()
	var conn *loop.Conn
	h = cmp.Or(h, new(loop.Handler))
	ln, err := l.Listen("tcp", ":0", &loop.Handler{OnHandshakeError: h.OnHandshakeError, OnOpen: func(c *loop.Conn) {
		conn = c
		if c.SetHandler(h); h.OnOpen != nil {
			h.OnOpen(c)
		}
	}}, cfg)
	s.check(err)
	p, err := s.Dial("peer", ln.Addr().String())
	s.check(err)
	s.reveal()
	s.check(ln.Close())
	p.conn = conn
	s.RunUntilIdle()
	return p
}

// Dial returns a Peer on the named host that is connected to a TCP address, or the reason why not. It moves the clock
// if the connection takes time.
func (s *Sim) Dial(host, address string) (*Peer, error) {
	s.t.Helper()
	p, failure := &Peer{sim: s}, new(error)
	if s.onstage() {
		s.backstage(func() { *failure = p.dial(host, address) })
	} else {
		*failure = p.dial(host, address)
	}
	if peek(failure) != nil {
		s.reveal()
		return nil, *failure
	}
	return p, nil
}

func (p *Peer) dial(host, address string) error {
	s := p.sim
	s.t.Helper()
	h, err := s.net.Host(host)
	s.check(err)
	s.boot(host)
	to, err := h.Resolve("tcp", strings.TrimSpace(address))
	if err == nil {
		p.stream, err = h.ConnectWhole(to[0])
	}
	if err == nil {
		s.check(s.drive(goal{what: "an answer from " + address, horizon: seam.Never, reached: func() bool {
			err = p.stream.Establish()
			return !errors.Is(err, netpoll.ErrAgain)
		}}))
	}
	if err != nil {
		return fmt.Errorf("testkit: dial %s: %w", address, err)
	}
	s.RunUntilIdle()
	return nil
}

// Conn returns the handler's end of the connection if the Peer came from [Sim.Serve], and otherwise nil.
func (p *Peer) Conn() *loop.Conn { return p.conn }

// Send sends data. What the other end has no room for follows during later calls, as room appears. Under [Explore] it is
// one of the choices whether Send steps the simulation at all, so call Receive or [Sim.RunUntilIdle] before you look at the effect.
func (p *Peer) Send(data string) {
	p.sim.t.Helper()
	if p.sim.onstage() {
		p.sim.backstage(func() { p.Send(data) })
		return
	}
	if p.closing || p.closed {
		p.sim.check(errors.New("Send on a Peer that has closed"))
	}
	p.unsent = append(p.unsent, data...)
	if p.sim.party == nil && p.sim.switches(switchSend) {
		p.writeAll()
		if len(p.unsent) == 0 {
			return
		}
	}
	p.exchange(nil)
}

// Receive returns all that the other end has sent since the last call. Until it is called the Peer reads nothing, so
// a test can see what a slow reader does to a handler.
func (p *Peer) Receive() (text string) {
	p.sim.t.Helper()
	if p.sim.behind(func() { text = p.Receive() }) {
		p.sim.reveal()
		return text
	}
	var received strings.Builder
	p.exchange(&received)
	return received.String()
}

// Err returns nil while the connection works, [io.EOF] once Receive has met the end of input, or why it broke.
func (p *Peer) Err() error {
	if peek(&p.err) == nil {
		return nil
	}
	p.sim.reveal()
	return p.err
}

// CloseWrite sends the end of input, after what was sent before.
func (p *Peer) CloseWrite() {
	p.sim.t.Helper()
	if p.sim.behind(p.CloseWrite) {
		return
	}
	p.closing = true
	p.exchange(nil)
}

// Close closes the Peer's socket. As in TCP, that is a reset if there is input that it has not received.
func (p *Peer) Close() {
	p.sim.t.Helper()
	if p.sim.behind(p.Close) {
		return
	}
	p.exchange(nil)
	if len(p.unsent) > 0 {
		if all := p.sim.party; all != nil {
			all.leaving, p.closing = append(all.leaving, p), true
			return
		}
		p.Reset() // so that a part is not taken for the whole
	}
	p.release(p.stream.Close)
}

// Reset closes the Peer's socket so that the other end gets an error.
func (p *Peer) Reset() {
	p.sim.t.Helper()
	if p.sim.behind(p.Reset) {
		return
	}
	p.release(p.stream.Reset)
}

func (p *Peer) release(how func() error) {
	p.sim.t.Helper()
	if !p.closed {
		p.closed, p.unsent = true, nil
		p.sim.check(how())
		p.note(net.ErrClosed)
	}
	if p.sim.party == nil {
		p.sim.RunUntilIdle()
	}
}

// exchange moves bytes until none will move. It reads only if there is somewhere to put them.
func (p *Peer) exchange(received *strings.Builder) {
	s := p.sim
	s.t.Helper()
	if s.party != nil && received == nil {
		if p.writeAll(); len(p.unsent) > 0 {
			s.party.sending = append(s.party.sending, p)
		}
		return
	}
	for rounds := 0; ; rounds++ {
		s.RunUntilIdle()
		if p.closed {
			return
		}
		if wrote, read := p.write(), p.read(received); !wrote && !read {
			return
		}
		if rounds == s.cfg.MaxSteps || received != nil && received.Len() > maxReceive {
			s.check(fmt.Errorf("the other end is still sending after %d rounds (Config.MaxSteps) or %d MiB", rounds, maxReceive>>20))
		}
	}
}

// maxReceive stops a Receive from a handler that writes for as long as anyone reads.
const maxReceive = 256 << 20

// writeAll writes what there is room for, without a step.
func (p *Peer) writeAll() (moved bool) {
	for !p.closed && p.write() {
		moved = true
	}
	return moved
}

func (p *Peer) write() (moved bool) {
	if len(p.unsent) > 0 {
		n, err := p.stream.Write([][]byte{p.unsent})
		p.unsent = p.unsent[n:]
		p.note(err)
		return n > 0
	}
	if moved = p.closing && !p.shut; moved {
		p.shut = true
		p.note(p.stream.CloseWrite())
	}
	return moved
}

func (p *Peer) read(received *strings.Builder) (moved bool) {
	if received == nil {
		return false
	}
	var buffer [4096]byte
	for {
		n, err := p.stream.Read(buffer[:])
		if err != nil {
			p.note(err)
			return moved
		}
		received.Write(buffer[:n])
		moved = true
	}
}

func (p *Peer) note(err error) {
	if p.err == nil && !errors.Is(err, netpoll.ErrAgain) {
		p.err = err
	}
}
