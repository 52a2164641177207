//go:build linux

package load

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/eddy/eddy/netpoll"
)

// recordRoom is more than TLS adds to a small message, so that one read takes its whole record.
const recordRoom = 64

// A session is TLS over the socket for the handshake, and afterwards over memory, so that its records can be sent
// and received in batches.
type session struct {
	net.Conn
	tls      *tls.Conn
	inMemory bool

	incoming, outgoing, opened []byte
}

func dialTLS(server *net.TCPAddr) (*conn, error) {
	socket, err := net.DialTCP("tcp", nil, server)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	s := &session{Conn: socket}
	s.tls = tls.Client(s, &tls.Config{InsecureSkipVerify: true})
	if err := socket.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if err := s.tls.Handshake(); err != nil {
		return nil, err
	}
	s.inMemory = true
	fd, err := netpoll.Dup(socket)
	return &conn{fd: fd, session: s}, err
}

func (s *session) Read(p []byte) (int, error) {
	if !s.inMemory {
		return s.Conn.Read(p)
	}
	if len(s.incoming) == 0 {
		return 0, os.ErrDeadlineExceeded // the one error after which a tls.Conn can read on
	}
	n := copy(p, s.incoming)
	s.incoming = s.incoming[n:]
	return n, nil
}

func (s *session) Write(p []byte) (int, error) {
	if !s.inMemory {
		return s.Conn.Write(p)
	}
	s.outgoing = append(s.outgoing, p...)
	return len(p), nil
}

// seal returns the records for message. They are valid until the next call.
func (s *session) seal(message []byte) ([]byte, error) {
	s.outgoing = s.outgoing[:0]
	_, err := s.tls.Write(message)
	return s.outgoing, err
}

// open returns the content of the records that wire completes. It is valid until the next call.
func (s *session) open(wire []byte) ([]byte, error) {
	s.incoming, s.opened = wire, s.opened[:0]
	for {
		s.opened = slices.Grow(s.opened, recordRoom)
		n, err := s.tls.Read(s.opened[len(s.opened):cap(s.opened)])
		s.opened = s.opened[:len(s.opened)+n]
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return s.opened, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
