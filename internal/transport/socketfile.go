package transport

import (
	"errors"
	"io/fs"
	"net"
	"os"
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
