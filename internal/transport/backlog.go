package transport

import (
	"net"

	"github.com/eddy/eddy/internal/transport/descriptor"
)

// SetBacklog is [Acceptor.SetBacklog] for a listener that offers its descriptor.
func SetBacklog(nl net.Listener, n int) error {
	err := ErrNoSocket
	descriptor.With(nl, func(fd uintptr) { err = descriptor.SetBacklog(fd, n) })
	return err
}
