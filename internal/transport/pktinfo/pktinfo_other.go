//go:build !linux

package pktinfo

import "net/netip"

// Enable does nothing.
func Enable(uintptr) {}

// Parse returns the zero address.
func Parse([]byte) netip.Addr { return netip.Addr{} }

// Put returns no message.
func Put(*[Size]byte, netip.Addr) []byte { return nil }
