package netpoll

import (
	"net/netip"
	"time"

	"github.com/eddy/eddy/internal/transport/sys"
)

// ErrAgain is returned, as it is, by a call that would have blocked. Try again when the descriptor is ready.
var ErrAgain = sys.ErrAgain

// An FD is a non-blocking, close-on-exec descriptor. It is a bare number: whoever closes it must see to it that no
// call on it is under way, or follows.
type FD int32

// Events is a set of things that a descriptor may be ready for. One that has failed or hung up is ready for both.
type Events uint8

// Readable and Writable say that a read or a write would not block.
const (
	Readable Events = 1 << iota
	Writable
)

// String names the events in the set.
func (e Events) String() string {
	return [...]string{"none", "readable", "writable", "readable|writable"}[e&(Readable|Writable)]
}

// A Backend is a way to ask a kernel for I/O. Letter case and surrounding space do not matter. The empty Backend is
// the fastest that is safe to try: on Android, or under a seccomp filter, that is never [IOUring].
type Backend string

// The back ends.
const (
	// Epoll is the back end for any Linux.
	Epoll Backend = "epoll"

	// IOUring needs Linux 5.18 or later. It uses epoll for readiness, and a ring for [Poller.Transfer].
	IOUring Backend = "io_uring"

	// Kqueue is the back end for macOS and FreeBSD.
	Kqueue Backend = "kqueue"
)

// Options are the settings of a socket. What does not apply to its kind is ignored.
type Options struct {
	// Nagle lets TCP hold back small segments while others are in flight.
	Nagle bool

	// KeepAlive is how long a TCP connection is silent before it is probed, and the time between probes, in whole
	// seconds. It defaults to 15 s, as in package net. If it is negative, there are no probes.
	KeepAlive time.Duration

	// ReadBuffer and WriteBuffer size the kernel's buffers. If one is zero, the kernel chooses.
	ReadBuffer, WriteBuffer int

	// LocalAddr, if it is set, is what a TCP or UDP socket is bound to before it connects. A port of 0 is any.
	LocalAddr netip.AddrPort

	// Control sets any other option. It is called before the socket is bound or connected, and must not block.
	// Accepted connections inherit what it sets on their listener. Two options have no effect, since they would
	// make Close wait or put off the connect: a positive SO_LINGER, and TCP_FASTOPEN_CONNECT.
	Control func(fd uintptr) error
}
