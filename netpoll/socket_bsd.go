//go:build (darwin || freebsd) && !eddy_portable

package netpoll

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
)

const maxBuffers = 64 // in one Send

// Receive is [FD.Read] for a stream socket.
func (fd FD) Receive(p []byte) (int, error) { return fd.Read(p) }

// Send sends as much of the buffers, in order, as a stream socket takes now. It raises no SIGPIPE.
func (fd FD) Send(buffers ...[]byte) (int, error) {
	if len(buffers) == 0 {
		return 0, nil
	}
	buffers = buffers[:min(len(buffers), maxBuffers)]
	room := maxTransfer // macOS refuses a total that does not fit an int32
	for i, p := range buffers {
		if n := fault.Shorten(min(len(p), room)); n < len(p) {
			buffers = append(buffers[:i:i], p[:n])
			break
		}
		room -= len(p)
	}
	// SO_NOSIGPIPE would do too, but macOS refuses to set it on a connection that was reset before it was accepted.
	// There is no MSG_DONTWAIT, since on macOS only O_NONBLOCK keeps a send from waiting for room.
	return transferred(call(fault.Write, "write", func() (int, error) {
		n, err := unix.SendmsgBuffers(int(fd), buffers, nil, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EPROTOTYPE) { // macOS gives that while the connection is being torn down.
			err = unix.ECONNRESET
		}
		return n, err
	}))
}

// ReceivePackets fills the first n of packets from a UDP socket, cutting each Data to its datagram's length. Any
// error but [ErrAgain] is about a datagram sent earlier, and leaves the socket usable.
func (fd FD) ReceivePackets(packets []Packet) (n int, err error) { return fd.receiveEach(packets) }

// SendPackets sends from a UDP socket, and is done with the first n of packets. Any error but [ErrAgain] is about
// the last of those, which was not sent, or about an earlier datagram. It leaves the socket usable.
func (fd FD) SendPackets(packets []Packet) (n int, err error) { return fd.sendEach(packets) }

// ReceivePacketsAt is ReceivePackets, and clears at. Only on Linux does it tell the datagrams' addresses.
func (fd FD) ReceivePacketsAt(packets []Packet, at []netip.Addr) (n int, err error) {
	clear(at)
	return fd.receiveEach(packets)
}

// SendPacketsFrom is SendPackets. Only on Linux do the datagrams leave from the given addresses.
func (fd FD) SendPacketsFrom(packets []Packet, _ []netip.Addr) (n int, err error) {
	return fd.sendEach(packets)
}

// keepErrors can do nothing: these kernels report ICMP errors to connected sockets only.
func (FD) keepErrors() error { return nil }
