package transport

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/eddy/eddy/internal/transport/descriptor"
)

// ListenerCloser returns a function that closes nl. A Unix listener of package net removes whatever is at its path
// when it closes. The function keeps it from doing so once the path leads to another file than it does now.
func ListenerCloser(nl net.Listener) func() error {
	unlinker, ok := nl.(interface{ SetUnlinkOnClose(bool) })
	if !ok {
		return nl.Close
	}
	path := nl.Addr().String()
	own, err := os.Lstat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nl.Close
	}
	return func() error {
		// The open socket holds on to its file, so a successor cannot have been given the same inode.
		if current, err := os.Lstat(path); err != nil || own == nil || !os.SameFile(own, current) {
			unlinker.SetUnlinkOnClose(false)
		}
		return nl.Close()
	}
}

// ReplaceStale calls listen, having removed the Unix socket's file at path if no socket is bound to it any more.
func ReplaceStale(path string, listen func() (Acceptor, error)) (Acceptor, error) {
	if !isStale(path) {
		return listen()
	}
	// Of two programs that found it stale, the second must not remove what the first has made.
	unlock, err := descriptor.LockDirectory(filepath.Dir(path))
	if err == nil {
		defer unlock()
		if isStale(path) {
			err = os.Remove(path)
		}
	}
	if err != nil {
		return nil, &net.OpError{Op: "listen", Net: "unix", Addr: &net.UnixAddr{Net: "unix", Name: path}, Err: err}
	}
	return listen()
}

// isStale asks with a datagram socket. A stream socket refuses that as the wrong type if it lives at all, even before
// it listens or while its backlog is full, and its program sees no connection.
func isStale(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	probe, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Net: "unixgram", Name: path})
	if err == nil {
		_ = probe.Close() // it has sent nothing
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
