//go:build (linux || darwin || freebsd) && !eddy_portable

package netpoll

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/fault"
)

// maxTransfer keeps a length within what every kernel takes.
const maxTransfer = 1 << 30

// call makes a system call until no signal interrupts it, and gives its error the form that package net would.
func call(kind fault.Call, name string, syscall func() (int, error)) (int, error) {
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

// do is call for a system call that returns only an error.
func do(kind fault.Call, name string, syscall func() error) error {
	_, err := call(kind, name, func() (int, error) { return 0, syscall() })
	return err
}

// transferred gives the result of a call the form of an [io.Writer]'s.
func transferred(n int, err error) (int, error) { return max(n, 0), err }

// endOfInput gives the result of a call the form of an [io.Reader]'s.
func endOfInput(n int, err error) (int, error) {
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return transferred(n, err)
}
