package conformance

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

var packetViewCases = []func(*Rig){
	routinesUseDatagramViewsAndAListeningOneHoldsNoShutdown,
	aDatagramViewThatIsNotReadLeavesTheRestToTheTransport,
}

// Guarantees R2, S7.
func routinesUseDatagramViewsAndAListeningOneHoldsNoShutdown(r *Rig) {
	bound := r.bind(r.Address(r.Home), new(mailbox))
	pc := bound.NetPacketConn()
	served := executor.Async(context.Background(), r.Home, func(context.Context) (n int, err error) {
		for p := make([]byte, 4); err == nil; {
			var from net.Addr
			if n, from, err = pc.ReadFrom(p); err == nil {
				_, err = pc.WriteTo(p[:n], from)
			}
		}
		return 0, err
	})
	nc, ok := r.aim(bound, new(mailbox), loop.PacketConfig{MaxOutput: 100}).NetPacketConn().(net.Conn)
	require.True(r.T, ok)
	Must(r, executor.Async(context.Background(), r.Away, func(context.Context) (int, error) {
		for _, text := range []string{"one", "", "three"} { // each waits for the one before to be sent
			assert.NoError(r.T, errOf(io.WriteString(nc, text)))
		}
		var got []string
		for range 3 {
			p := make([]byte, 10)
			n, err := nc.Read(p)
			assert.NoError(r.T, err)
			got = append(got, string(p[:n]))
		}
		assert.ElementsMatch(r.T, []string{"one", "", "thre"}, got)
		assert.ErrorIs(r.T, errOf(nc.Write(make([]byte, 100))), loop.ErrOutputLimit)
		assert.NoError(r.T, nc.SetReadDeadline(r.Away.Now().Add(moment)))
		assert.ErrorIs(r.T, readByte(nc), os.ErrDeadlineExceeded)
		assert.NoError(r.T, nc.Close())
		assert.ErrorIs(r.T, readByte(nc), net.ErrClosed)
		return 0, nil
	}))
	assert.False(r.T, Must(r, r.Home.ShutdownGracefully(0, time.Hour)).TimedOut)
	assert.ErrorIs(r.T, Failure(r, served), executor.ErrShutdown)
}

func aDatagramViewThatIsNotReadLeavesTheRestToTheTransport(r *Rig) {
	const size, count = 8 << 10, 14
	bound := r.bind(r.Address(r.Home), new(mailbox))
	pc, sender := bound.NetPacketConn(), r.aim(bound, new(mailbox), loop.PacketConfig{})
	for i := 1; i <= count; i++ {
		r.post(sender, Noise(size))
		r.Until("a datagram", func() bool {
			return r.Away.Stats().BytesWritten == uint64(i*size) && r.Home.Stats().BytesRead >= uint64(min(i*size, 64<<10))
		})
	}
	r.Pass(moment)
	assert.EqualValues(r.T, 64<<10, r.Home.Stats().BytesRead)
	Must(r, executor.Async(context.Background(), r.Home, func(context.Context) (n int, err error) {
		for i := 0; i < count && err == nil; i++ {
			n, _, err = pc.ReadFrom(make([]byte, size))
		}
		return n, err
	}))
	require.NoError(r.T, errors.Join(pc.Close(), sender.Close()))
}
