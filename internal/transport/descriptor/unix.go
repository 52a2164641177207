//go:build unix

package descriptor

import (
	"errors"
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// KeepNonblocking sets O_NONBLOCK again if it has been cleared. All duplicates share the flag, in every process, and
// package os clears it when a file is given to a child.
func KeepNonblocking(fd uintptr) { _ = unix.SetNonblock(int(fd), true) }

// StopLingering turns off a positive SO_LINGER, with which Linux's close waits for the peer whatever O_NONBLOCK says.
// The kernel still delivers the rest. A linger of zero asks for a reset, which does not wait, and is left alone.
func StopLingering(fd uintptr) {
	if l, err := unix.GetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER); err == nil && l.Onoff != 0 && l.Linger != 0 {
		_ = unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, new(unix.Linger))
	}
}

// CarriesMessages reports whether fd is a socket that keeps the bounds between writes.
func CarriesMessages(fd uintptr) bool {
	kind, err := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TYPE)
	return err == nil && kind != unix.SOCK_STREAM
}

// HungUp reports whether the error of a read only says that a terminal's other side has gone, for which Linux gives
// EIO. From any other file, EIO is a failure.
func HungUp(fd uintptr, readErr error) bool {
	if !errors.Is(readErr, unix.EIO) {
		return false
	}
	var stat unix.Stat_t
	if unix.Fstat(int(fd), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR {
		return false
	}
	_, err := unix.IoctlGetWinsize(int(fd), unix.TIOCGWINSZ)
	return err == nil || errors.Is(err, unix.EIO) // A terminal that has been hung up refuses this call too.
}

// IsTwoWayPipe reports whether fd is a pipe as FreeBSD makes them, with no link and so no way to tell its ends apart.
func IsTwoWayPipe(fd uintptr) bool {
	var stat unix.Stat_t
	return runtime.GOOS == "freebsd" && unix.Fstat(int(fd), &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO && stat.Nlink == 0
}

// SetBacklog changes the backlog of a socket that is listening.
func SetBacklog(fd uintptr, n int) error {
	return os.NewSyscallError("listen", unix.Listen(int(fd), min(n, math.MaxInt32)))
}
