package loop_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

// echoAll sends message on each connection, and then reads it back from each.
func echoAll(t testing.TB, peers []net.Conn, message []byte) {
	for _, nc := range peers {
		if _, err := nc.Write(message); err != nil {
			t.Fatal(err)
		}
	}
	for _, nc := range peers {
		if _, err := io.ReadFull(nc, message); err != nil {
			t.Fatal(err)
		}
	}
}

// BenchmarkEcho is 512 bytes there and back on loopback, on each connection. The client's time is included.
func BenchmarkEcho(b *testing.B) {
	for _, conns := range []int{1, 64} {
		b.Run(fmt.Sprint("conns=", conns), func(b *testing.B) {
			l, err := loop.New(loop.Config{})
			require.NoError(b, err)
			defer func() { require.NoError(b, l.Shutdown(context.Background())) }()
			addr, peers, message := listenEcho(b, l), make([]net.Conn, conns), make([]byte, 512)
			for i := range peers {
				peers[i] = plainDial(b, addr)
				require.NoError(b, peers[i].SetDeadline(time.Time{}))
			}
			b.ReportAllocs()
			for b.Loop() {
				echoAll(b, peers, message)
			}
			b.ReportMetric(float64(b.N*conns)/b.Elapsed().Seconds(), "echoes/s")
		})
	}
}

// BenchmarkPacketEcho is a window of datagrams there and back on loopback. The client's time is included.
func BenchmarkPacketEcho(b *testing.B) {
	const window = 16
	for _, size := range []int{32, 512, 1400} {
		b.Run(fmt.Sprint("bytes=", size), func(b *testing.B) {
			l, err := loop.New(loop.Config{})
			require.NoError(b, err)
			defer func() { require.NoError(b, l.Shutdown(context.Background())) }()
			echo := func(c *loop.PacketConn, p []byte, from netip.AddrPort) { _, _ = c.WriteTo(p, from) }
			c, err := l.ListenPacket("udp", anyPort, &loop.PacketHandler{OnPacket: echo}, loop.PacketConfig{})
			require.NoError(b, err)
			peers, message := slices.Repeat([]net.Conn{plainDial(b, c.LocalAddr())}, window), make([]byte, size)
			require.NoError(b, peers[0].SetDeadline(time.Time{}))
			b.ReportAllocs()
			for b.Loop() {
				echoAll(b, peers, message)
			}
			b.ReportMetric(float64(b.N*window)/b.Elapsed().Seconds(), "echoes/s")
		})
	}
}
