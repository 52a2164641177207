package loop

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/system"
)

// Adopt takes over nc, which the caller must not use again unless Adopt fails. The result is a [Channel] that is not
// registered yet; what is written to it meanwhile is sent once it is.
//
// Anything but package net's own connections, and a [crypto/tls.Conn] around one, is a wrapper, whose methods may block.
// They are called off the loop, beginning with its addresses once it is registered. It opens when it has told them, or
// fails to register after [ConnConfig.HandshakeTimeout]. Until it opens, both addresses read "unknown".
//
// A socket that carries datagrams is refused with [errors.ErrUnsupported], since a Conn keeps no bounds between writes.
func Adopt(nc net.Conn, h *Handler, cfg ConnConfig) (*Conn, error) {
	return AdoptBuffered(nc, nil, h, cfg)
}

// AdoptBuffered is [Adopt] for a connection from which some bytes have been read and not used, as is the case after
// an [net/http.Hijacker]'s Hijack. A copy of buffered is offered to OnData first.
func AdoptBuffered(nc net.Conn, buffered []byte, h *Handler, cfg ConnConfig) (*Conn, error) {
	if nc == nil {
		return nil, errors.New("loop: nc is nil")
	}
	c, err := adopt(h, cfg, func(cfg *settings) (transport.Stream, error) {
		if err := checkConn(nc); err != nil {
			return nil, err
		}
		return system.Adopt(nc, cfg.Socket)
	})
	if err == nil && len(buffered) > 0 {
		c.input.Append(buffered)
		c.requests.set(requestReoffer)
	}
	return c, err
}

// AdoptFile is [Adopt] for a pipe, a terminal or another pollable file that is read and written as a stream. A
// regular file cannot be polled, and fails to register. The descriptor becomes non-blocking, as do its duplicates
// in this and other processes. A terminal's hang-up is the end of input.
//
// Only a socket can be half closed. On a file that is only written, CloseWrite brings on OnEOF and so closes it,
// unless reads are paused. On any other file the peer learns of the end at Close.
func AdoptFile(f *os.File, h *Handler, cfg ConnConfig) (*Conn, error) {
	if f == nil {
		return nil, errNilFile
	}
	return adopt(h, cfg, func(s *settings) (transport.Stream, error) {
		if err := checkFile(f); err != nil {
			return nil, err
		}
		info, err := f.Stat()
		s.file = err != nil || info.Mode()&os.ModeSocket == 0 // AdoptFile says what is wrong
		return system.AdoptFile(f)
	})
}

var errNilFile = errors.New("loop: f is nil")

func adopt(h *Handler, given ConnConfig, take func(*settings) (transport.Stream, error)) (*Conn, error) {
	cfg, err := given.complete(false)
	if err = cmp.Or(err, h.check()); err != nil {
		return nil, err
	}
	stream, err := take(cfg)
	if err != nil {
		return nil, fmt.Errorf("loop: adopt: %w", err)
	}
	return newConn(stream, h, cfg), nil
}

// AdoptListener takes over nl, which the caller must not use again unless AdoptListener fails. The result is a
// [Channel] that is not registered yet. A connection that is a wrapper opens as it does after [Adopt], and holds up
// no other meanwhile.
func AdoptListener(nl net.Listener, cfg ListenConfig) (*Listener, error) {
	switch {
	case nl == nil:
		return nil, errors.New("loop: nl is nil")
	case cfg.ReusePort:
		return nil, errors.New("loop: ListenConfig.ReusePort cannot be applied to a listener that is bound already")
	case cfg.ReplaceStale:
		return nil, errors.New("loop: ListenConfig.ReplaceStale cannot be applied to a listener that is bound already")
	}
	conn, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	if err = checkListener(nl); err == nil && cfg.Backlog > 0 {
		err = transport.SetBacklog(nl, cfg.Backlog)
	}
	if err != nil {
		return nil, fmt.Errorf("loop: adopt: %w", err)
	}
	acceptor, err := system.AdoptListener(nl, conn.Socket)
	if err != nil {
		return nil, fmt.Errorf("loop: adopt: %w", err)
	}
	ln := newListener(acceptor, cfg, conn)
	if conn.front.join(ln) != nil { // a drain has begun, which would have closed it too
		ln.abort(nil)
	}
	return ln, nil
}

// AdoptPacket takes over pc, which the caller must not use again unless AdoptPacket fails. Its addresses must be UDP's.
// The result is a [Channel] that is not registered yet. To receive multicast, adopt the result of
// [net.ListenMulticastUDP].
func AdoptPacket(pc net.PacketConn, h *PacketHandler, cfg PacketConfig) (*PacketConn, error) {
	cfg, err := cfg.complete()
	switch {
	case pc == nil:
		return nil, errors.New("loop: pc is nil")
	case err != nil:
		return nil, err
	case cfg.ReusePort:
		return nil, errors.New("loop: PacketConfig.ReusePort cannot be applied to a socket that is bound already")
	}
	if _, ok := pc.LocalAddr().(*net.UDPAddr); !ok {
		return nil, fmt.Errorf("loop: adopt: %v is not a UDP address: %w", pc.LocalAddr(), errors.ErrUnsupported)
	}
	packets, err := system.AdoptPackets(pc, cfg.Socket)
	if err != nil {
		return nil, fmt.Errorf("loop: adopt: %w", err)
	}
	return newPacketConn(packets, h, cfg), nil
}
