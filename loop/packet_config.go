package loop

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
	"github.com/eddy/eddy/netpoll"
)

// A PacketHandler has callbacks that run on the channel's loop. Any may be nil. A panic in one closes the channel.
type PacketHandler struct {
	// OnPacket is given each datagram, which is the handler's to keep.
	OnPacket func(c *PacketConn, p []byte, from netip.AddrPort)

	// OnError is told of a datagram that was queued and then found no route or was refused, as far as the kernel knows.
	// The channel stays usable. If it is nil, the error is logged at the debug level.
	OnError func(c *PacketConn, err error)

	// OnClose comes last, once. err is nil after a clean close.
	OnClose func(c *PacketConn, err error)
}

// PacketConfig configures a [PacketConn]. The zero value is valid.
type PacketConfig struct {
	// MaxOutput bounds the datagrams written and not yet sent, each counted as its size plus 64. It defaults to 4 MiB.
	MaxOutput int

	// CloseTimeout is how long Close may take to send them. It defaults to 30 s.
	CloseTimeout time.Duration

	// Resolver looks up the host names that are dialed, as [ConnConfig.Resolver] does.
	Resolver Resolver

	// ReusePort lets several sockets have one port. Linux and FreeBSD spread the datagrams among them.
	ReusePort bool

	// Socket has the socket options.
	Socket netpoll.Options
}

func (c PacketConfig) complete() (PacketConfig, error) {
	err := cmp.Or(setting.NotNegative("loop: PacketConfig.MaxOutput", c.MaxOutput), setting.NotNegative("loop: PacketConfig.CloseTimeout", c.CloseTimeout), completeSocket("loop: PacketConfig.Socket", &c.Socket))
	c.MaxOutput, c.CloseTimeout = cmp.Or(c.MaxOutput, 4<<20), cmp.Or(c.CloseTimeout, defaultTimeout)
	return c, err
}
