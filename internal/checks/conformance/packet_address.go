package conformance

import (
	"context"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

var packetAddressCases = []func(*Rig){
	aDatagramThatIsTooLargeIsAnErrorOfTheCall,
	aDatagramThatCanNeverReachItsAddressIsAnErrorOfTheCall,
	aDatagramViewRefusesBadAddressesAndTakesOneWithNoHost,
	aPortIsFreeAtOnceIfNothingIsLeftToSend,
	aDatagramViewsCloseSendsWhatIsQueuedAndFreesThePort,
}

func addrPortOf(c *loop.PacketConn) netip.AddrPort {
	return netip.MustParseAddrPort(c.LocalAddr().String())
}

// Guarantee C4.
func aDatagramThatIsTooLargeIsAnErrorOfTheCall(r *Rig) {
	server, client := new(mailbox), new(mailbox)
	s := r.bind(r.Address(r.Home), server)
	c := r.aim(s, client, loop.PacketConfig{Socket: netpoll.Options{WriteBuffer: 128 << 10}})
	largest := 65507
	if addrPortOf(s).Addr().Is6() {
		largest = 65527
	}
	tooLarge := make([]byte, largest+1)
	assert.ErrorIs(r.T, errOf(c.Write(tooLarge)), syscall.EMSGSIZE)
	assert.ErrorIs(r.T, errOf(s.WriteTo(tooLarge, addrPortOf(c))), syscall.EMSGSIZE)
	if runtime.GOOS != "linux" {
		largest = 8000 // Others have smaller receive buffers.
	}
	r.post(c, Noise(largest))
	assert.Len(r.T, collect(r, server, &server.packets, 1)[0], largest)
	assert.ErrorIs(r.T, errOf(s.NetPacketConn().WriteTo(tooLarge, c.LocalAddr())), syscall.EMSGSIZE)
	assert.Empty(r.T, append(collect(r, server, &server.errs, 0), collect(r, client, &client.errs, 0)...))
}

// Guarantee C4.
func aDatagramThatCanNeverReachItsAddressIsAnErrorOfTheCall(r *Rig) {
	if r.PacketNetwork == "udp6" {
		s := r.bind("[::1]:0", new(mailbox))
		err := errOf(s.WriteTo(nil, netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), addrPortOf(s).Port())))
		assert.ErrorIs(r.T, err, syscall.ENETUNREACH)
		return
	}
	s := r.bind("127.0.0.1:0", new(mailbox))
	otherFamily := netip.AddrPortFrom(netip.IPv6Loopback(), addrPortOf(s).Port())
	err := errOf(s.WriteTo(nil, otherFamily))
	assert.ErrorAs(r.T, err, new(*net.AddrError))
	assert.ErrorContains(r.T, err, otherFamily.String())
	assert.ErrorIs(r.T, errOf(s.WriteTo(nil, netip.AddrPortFrom(addrPortOf(s).Addr(), 0))), syscall.EINVAL)
}

// Guarantee C10.
func aDatagramViewRefusesBadAddressesAndTakesOneWithNoHost(r *Rig) {
	peer := new(mailbox)
	at := addrPortOf(r.bind(r.Address(r.Home), peer))
	pc := r.bind(r.Address(r.Home), new(mailbox)).NetPacketConn()
	ip, port := net.IP(at.Addr().AsSlice()), int(at.Port())
	for _, to := range []net.Addr{
		nil, (*net.UDPAddr)(nil), &net.TCPAddr{IP: ip, Port: port}, &net.UDPAddr{IP: ip[:3], Port: port},
		&net.UDPAddr{IP: ip, Port: port + 1<<16}, &net.UDPAddr{IP: ip, Port: port - 1<<16},
	} {
		assert.ErrorAs(r.T, errOf(pc.WriteTo([]byte("astray"), to)), new(*net.OpError), "%v", to)
	}
	require.NoError(r.T, errOf(pc.WriteTo([]byte("no host"), &net.UDPAddr{Port: port})))
	assert.Equal(r.T, []string{"no host"}, collect(r, peer, &peer.packets, 1))
}

// rebind binds c's address again. Any goroutine may call it.
func (r *Rig) rebind(c *loop.PacketConn) (*loop.PacketConn, error) {
	return r.Home.ListenPacket(r.PacketNetwork, c.LocalAddr().String(), nil, loop.PacketConfig{})
}

// Guarantee C6.
func aPortIsFreeAtOnceIfNothingIsLeftToSend(r *Rig) {
	first := new(mailbox)
	c := r.bind(r.Address(r.Home), first)
	again := func() {
		for _, closeIt := range []func() error{func() error { return c.Close() }, func() error { return c.NetPacketConn().Close() }} {
			assert.NoError(r.T, closeIt())
			if next, err := r.rebind(c); assert.NoError(r.T, err) {
				c = next
			}
		}
	}
	for range 10 {
		again()
		r.On(r.Home, again)
	}
	assert.Equal(r.T, []error{nil}, collect(r, first, &first.closes, 1))
}

// Guarantee C6.
func aDatagramViewsCloseSendsWhatIsQueuedAndFreesThePort(r *Rig) {
	const rounds = 10
	peer := new(mailbox)
	to, c := r.bind(r.Address(r.Home), peer).LocalAddr(), r.bind(r.Address(r.Home), new(mailbox))
	Must(r, executor.Async(context.Background(), r.Home, func(context.Context) (_ int, err error) {
		for i := 0; i < rounds && err == nil; i++ {
			pc := c.NetPacketConn()
			assert.NoError(r.T, errOf(pc.WriteTo([]byte("x"), to)))
			assert.NoError(r.T, pc.Close())
			assert.ErrorIs(r.T, pc.Close(), net.ErrClosed)
			c, err = r.rebind(c)
		}
		return 0, err
	}))
	r.On(r.Home, func() { // This one cannot wait, and loses nothing by that.
		pc := c.NetPacketConn()
		assert.NoError(r.T, errOf(pc.WriteTo([]byte("x"), to)))
		assert.NoError(r.T, pc.Close())
	})
	assert.Equal(r.T, strings.Repeat("x", rounds+1), strings.Join(collect(r, peer, &peer.packets, rounds+1), ""))
}
