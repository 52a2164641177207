package simnet

import (
	"syscall"
	"time"

	"github.com/eddy/eddy/netpoll"
)

// A segment is something that one end of a connection has sent. Segments arrive in order, as a rule one a step.
type segment struct {
	kind  kind
	at    time.Duration // no sooner
	data  []byte
	cause Cause
}

// A kind of segment is its name in a trace.
type kind string

const (
	dial    kind = "dial"
	answer  kind = "accepted"
	payload kind = "data"
	end     kind = "end of input"
	reset   kind = "reset"

	breaking kind = "connection broken" // is no segment
)

func (s *stream) note(what kind, bytes int, cause Cause) (step int) {
	return s.net.env.Note(Event{What: string(what), Bytes: bytes, From: s.host.name, To: s.peer.host.name, Cause: cause, Fault: what == breaking})
}

func (s *stream) way() *Way { return s.link.way(s.host, s.peer.host) }

func (s *stream) send(k kind, data []byte) {
	if s.errno != 0 {
		return
	}
	s.net.env.Sent()
	cause, piece := s.writer, len(data)
	if k != payload || cause == (Cause{}) {
		cause = s.net.env.Cause()
	}
	if rate := s.net.bandwidth(s.way()); rate > 0 { // so that the first bytes need not wait for the last
		piece = min(max(rate/10, 1), 16<<10)
	}
	for more := true; more; more = len(data) > 0 {
		n := min(piece, len(data))
		s.out, data = append(s.out, segment{k, s.net.env.Elapsed() + s.net.delay(s.link, s.way(), n), data[:n], cause}), data[n:]
	}
	s.pump()
}

// blocked reports whether nothing gets through to the peer for now.
func (s *stream) blocked() bool { return s.way().Cut || s.way().Held || s.peer.host.silent }

// stalled is true until something is sent, the link is mended, or the peer boots or reads. Each of those calls pump.
func (s *stream) stalled() bool {
	return len(s.out) == 0 || s.blocked() || s.out[0].kind == payload && s.peer.inRoom == 0 && !s.peer.closed
}

// pump sees to it that the first segment is delivered when it is due.
func (s *stream) pump() {
	if s.pumping || s.stalled() {
		return
	}
	s.pumping = true
	s.net.after(s.out[0].at-s.net.env.Elapsed(), func() {
		if !s.stalled() && s.out[0].at <= s.net.env.Elapsed() {
			s.deliver()
		}
		s.pumping = false
		s.pump()
	})
}

func (s *stream) deliver() {
	first, peer := s.out[0], s.peer
	if first.kind == payload && !peer.closed {
		s.deliverData()
		return
	}
	s.out = s.out[1:]
	peer.arrival = s.note(first.kind, len(first.data), first.cause)
	switch first.kind {
	case dial:
		if !peer.closed && s.net.admit(peer) {
			peer.send(answer, nil)
		} else {
			peer.abort()
		}
	case answer:
		peer.established = true
		peer.notify(netpoll.Writable)
	case payload: // which nobody will read
		peer.abort()
	case end:
		if peer.forgotten {
			peer.abort()
		}
		peer.eof = peer.errno == 0
		peer.notify(netpoll.Readable)
		s.notify(netpoll.Writable) // so that a Close that waits for delivery needs no time to pass
	case reset:
		peer.broken()
	}
}

// crowd is how many segments may wait before those that are due arrive together. Short reads and writes only ever
// split segments, so without it a long transfer would end up moving a byte a step.
const crowd = 8

func (s *stream) deliverData() {
	peer := s.peer
	if s.net.env.Chance(s.net.conditions.Reset) {
		s.note(breaking, 0, Cause{})
		s.broken()
		peer.broken()
		return
	}
	cause := s.out[0].cause
	n := s.move()
	for len(s.out) > crowd && peer.inRoom > 0 && s.out[0].kind == payload && s.out[0].at <= s.net.env.Elapsed() {
		n += s.move()
	}
	peer.arrival = s.note(payload, n, cause)
	peer.notify(netpoll.Readable)
	if s.outRoom == 0 {
		s.notify(netpoll.Writable)
	}
	s.outRoom, s.unconfirmed = s.outRoom+n, s.unconfirmed-n
}

// move gives the peer as much of the first segment as it has room for.
func (s *stream) move() int {
	first, peer := &s.out[0], s.peer
	n := min(len(first.data), peer.inRoom)
	peer.in, peer.inRoom = append(peer.in, first.data[:n]...), peer.inRoom-n
	if first.data = first.data[n:]; len(first.data) == 0 {
		first.data, s.out = nil, s.out[1:]
	}
	return n
}

// broken is what a reset does to the end that gets it.
func (s *stream) broken() {
	switch {
	case s.errno != 0:
		return
	case !s.established:
		s.errno = syscall.ECONNREFUSED
	case s.eof:
		s.errno = syscall.EPIPE
	default:
		s.errno = syscall.ECONNRESET
	}
	s.out = nil
	s.notify(netpoll.Readable | netpoll.Writable)
}

// abort closes s and resets the peer. What the peer has room for is on the wire already, and arrives first.
func (s *stream) abort() {
	s.release()
	s.in = nil
	if s.errno != 0 {
		return
	}
	s.dropUnsent()
	s.send(reset, nil)
	s.errno = syscall.ECONNABORTED // it sends nothing more
	s.peer.pump()
}

func (s *stream) dropUnsent() {
	room := s.peer.inRoom
	for i, seg := range s.out {
		if room -= len(seg.data); room < 0 || seg.kind == dial {
			s.out = s.out[:i]
			break
		}
	}
}
