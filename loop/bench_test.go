package loop_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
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

// BenchmarkLines is a stream of lines on loopback, each of which is copied for the handler. The client's time is included.
func BenchmarkLines(b *testing.B) {
	for _, size := range []int{16, 64, 512} {
		b.Run(fmt.Sprint("size=", size), func(b *testing.B) {
			l, err := loop.New(loop.Config{})
			require.NoError(b, err)
			defer func() { require.NoError(b, l.Shutdown(context.Background())) }()
			ln, err := l.Listen("tcp", anyPort, &loop.Handler{OnData: loop.Lines(size, func(*loop.Conn, []byte) {})}, loop.ConnConfig{})
			require.NoError(b, err)
			peer, lines := plainDial(b, ln.Addr()), []byte(strings.Repeat(strings.Repeat("x", size-1)+"\n", 1<<20/size))
			require.NoError(b, peer.SetDeadline(time.Time{}))
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, errOf(peer.Write(lines)))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(lines)/size), "ns/line")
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
