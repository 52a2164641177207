//go:build (linux || darwin || freebsd) && !eddy_portable

package kernel

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

// AdoptFile takes over a pipe, a terminal, an eventfd or the like. It closes f unless it fails.
func AdoptFile(f *os.File) (transport.Stream, error) {
	fd, err := netpoll.Dup(f)
	if err != nil {
		return nil, err
	}
	writeOnly, err := sock.WriteOnly(fd)
	if err == nil {
		err = f.Close()
	}
	if err != nil {
		return nil, errors.Join(err, fd.Close())
	}
	return &file{endpoint: endpoint{fd: fd, local: transport.Name{Net: "file", Name: f.Name()}}, writeOnly: writeOnly, pipeWriter: descriptor.IsPipeWriter(f)}, nil
}

// A file cannot be half closed, unless it is a socket. But one that is only written has no other half, so there
// CloseWrite brings on the end of input, and the two together close the channel.
type file struct {
	endpoint
	sink       transport.Sink
	writeOnly  bool
	pipeWriter bool // it is the second file of an os.Pipe, whatever its mode says
	written    bool
}

func (f *file) RemoteAddr() net.Addr     { return f.local }
func (f *file) Reset() error             { return f.Close() }
func (*file) Establish() error           { return nil }
func (*file) Socket() (netpoll.FD, bool) { return -1, false }

func (*file) Delivery() (transport.Delivery, int, error) { return transport.Delivered, 0, nil }

func (f *file) Attach(poller *transport.Poller, sink transport.Sink) error {
	f.sink = sink
	return f.endpoint.Attach(poller, sink)
}

func (f *file) Read(p []byte) (int, error) {
	if f.writeOnly { // it is reported readable only when its reader has gone
		return 0, io.EOF
	}
	descriptor.KeepNonblocking(uintptr(f.fd))
	n, err := f.fd.Read(p)
	if descriptor.HungUp(uintptr(f.fd), err) {
		return 0, io.EOF
	}
	return n, err
}

func (f *file) Write(buffers [][]byte) (int, error) {
	descriptor.KeepNonblocking(uintptr(f.fd))
	f.written = true
	return f.fd.Write(buffers[0])
}

func (f *file) CloseWrite() error {
	// Both ends of a FreeBSD pipe can be read, so the one that has been written is taken for the writing end.
	f.writeOnly = f.writeOnly || f.pipeWriter || f.written && descriptor.IsTwoWayPipe(uintptr(f.fd))
	if f.writeOnly {
		f.sink.Notify(netpoll.Readable)
	} else if err := closeWrite(f.fd); !errors.Is(err, syscall.ENOTSOCK) {
		return err
	}
	return nil
}
