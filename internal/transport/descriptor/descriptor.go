// Package descriptor asks what a descriptor is, and undoes the settings that would make a call on it block. The kernel
// and blocking transports share it. A descriptor that refuses a question is not of that kind, and one that is broken
// says so at its next read or write. Outside Unix most of the functions do nothing.
package descriptor

import (
	"os"
	"syscall"
)

// With calls use with v's descriptor, if v offers one and is open.
func With(v any, use func(fd uintptr)) {
	if c, ok := v.(syscall.Conn); ok {
		if raw, err := c.SyscallConn(); err == nil {
			_ = raw.Control(use)
		}
	}
}

// IsPipeWriter reports whether f is the writing end from [os.Pipe]. Only its name says so on FreeBSD, which opens both
// ends for reading and writing.
func IsPipeWriter(f *os.File) bool { return f.Name() == "|1" }
