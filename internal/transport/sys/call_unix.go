//go:build (linux || darwin || freebsd) && !eddy_portable

package sys

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
)

// MaxTransfer keeps a length within what every kernel takes.
const MaxTransfer = 1 << 30

// Call makes a system call until no signal interrupts it, and gives its error the form that package net would.
func Call(kind fault.Call, name string, syscall func() (int, error)) (int, error) {
	for {
		n, err := -1, fault.At(kind)
		if err == nil {
			n, err = syscall()
		}
		//nolint:errorlint // a system call returns a bare errno
		switch err {
		case nil:
			return n, nil
		case unix.EINTR:
		case unix.EAGAIN:
			if kind == fault.Read || kind == fault.Write || kind == fault.Accept {
				return -1, ErrAgain
			}
			fallthrough // for other calls it means a lack of resources
		default:
			return -1, os.NewSyscallError(name, err)
		}
	}
}

// Do is Call for a system call that returns only an error.
func Do(kind fault.Call, name string, syscall func() error) error {
	_, err := Call(kind, name, func() (int, error) { return 0, syscall() })
	return err
}

// Transferred gives the result of a call the form of an [io.Writer]'s.
func Transferred(n int, err error) (int, error) { return max(n, 0), err }

// EndOfInput gives the result of a call the form of an [io.Reader]'s.
func EndOfInput(n int, err error) (int, error) {
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return Transferred(n, err)
}

// Result gives that of a raw system call the form that Call takes.
func Result(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return -1, errno
	}
	return int(n), nil
}
