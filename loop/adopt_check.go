package loop

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/eddy/eddy/internal/transport/descriptor"
)

// This file refuses what a Conn cannot serve, before anything is taken from the caller.

var (
	errMessages = fmt.Errorf("the socket carries datagrams, which a Conn would merge and split; "+
		"use AdoptPacket, ListenPacket, DialPacket or Watch: %w", errors.ErrUnsupported)
	errFastOpen = fmt.Errorf("the socket was dialed with TCP Fast Open and has no peer yet: %w", errors.ErrUnsupported)
)

// checkConn goes by nc's methods as well as its addresses, since a stream that is built on UDP has UDP's addresses.
func checkConn(nc net.Conn) (err error) {
	if _, ok := nc.(net.PacketConn); ok && (carriesMessages(nc.LocalAddr()) || carriesMessages(nc.RemoteAddr())) {
		return errMessages
	}
	descriptor.With(nc, func(fd uintptr) {
		if descriptor.AwaitsFastOpen(fd) {
			err = errFastOpen
		}
	})
	return err
}

func checkListener(nl net.Listener) error {
	if _, ok := nl.(*net.UnixListener); ok && carriesMessages(nl.Addr()) {
		return errMessages
	}
	return nil
}

func checkFile(f *os.File) (err error) {
	descriptor.With(f, func(fd uintptr) {
		switch {
		case descriptor.CarriesMessages(fd):
			err = errMessages
		case descriptor.AwaitsFastOpen(fd):
			err = errFastOpen
		}
	})
	return err
}

func carriesMessages(addr net.Addr) bool {
	return addr != nil && slices.Contains([]string{"udp", "ip", "unixgram", "unixpacket"}, addr.Network())
}
