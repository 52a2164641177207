package blocking

import (
	"net"

	"github.com/eddy/eddy/internal/transport/descriptor"
)

// keepNonblocking restores O_NONBLOCK on a socket of package net, since Close cannot end a call that blocks in the
// kernel. Any other descriptor may be meant to block, and is left alone.
func keepNonblocking(socket any) {
	switch socket.(type) {
	case *net.TCPConn, *net.UnixConn, *net.TCPListener, *net.UnixListener:
		descriptor.With(socket, descriptor.KeepNonblocking)
	}
}

// beforeCall comes before each read and write, with mu not held.
func (s *stream) beforeCall() {
	if s.in.shared {
		keepNonblocking(innermost(s.conn))
	}
}
