package loop_test

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

var atOnce = loop.ConnConfig{WriteAtOnce: true}

func onEachPoller(t *testing.T, test func(t *testing.T, r *rig)) {
	onEachRig(t, func(t *testing.T, r *rig) {
		if r.Home.Stats().Backend == "" {
			t.Skip("without a poller, nothing is written early")
		}
		test(t, r)
	})
}

// Guarantees C4, C5.
func TestALargeWriteOnTheLoopGoesOutAtOnceAndCountsAsIfItWereQueued(t *testing.T) {
	onEachPoller(t, func(t *testing.T, r *rig) {
		e, text := &end{Config: atOnce}, conformance.Noise(68<<10)
		peer := plainPeer(r, e)
		c, first := e.Conn(), 8<<10
		r.On(r.Home, func() {
			assert.NoError(t, errOf(c.WriteString(text[:first])))
			got := make([]byte, first)
			assert.NoError(t, errOf(io.ReadFull(peer, got)), "while the turn is still under way")
			assert.Equal(t, text[:first], string(got))
			assert.Equal(t, first, c.Unsent())

			assert.NoError(t, errOf(c.WriteString(text[first:])))
			assert.False(t, c.Writable(), "the two together pass HighWater")
		})
		hear(t, peer, text[first:])
		r.Until("it to be writable", c.Writable)
		r.Until("the count", func() bool { return r.Home.Stats().BytesWritten == uint64(len(text)) })
	})
}

// Guarantee C23.
func TestNothingGoesOutBeforeTheFirstAfterTurnTask(t *testing.T) {
	onEachPoller(t, func(t *testing.T, r *rig) {
		e, text := new(end), conformance.Noise(16<<10)
		peer, checked := plainPeer(r, e), make(chan error)
		r.On(r.Home, func() {
			assert.NoError(t, errOf(e.Conn().WriteString(text)))
			assert.NoError(t, r.Home.AfterTurn(func() {
				_ = peer.SetReadDeadline(time.Now().Add(moment))
				checked <- errOf(peer.Read(make([]byte, 1)))
			}))
		})
		require.ErrorIs(t, <-checked, os.ErrDeadlineExceeded)
		require.NoError(t, peer.SetReadDeadline(time.Now().Add(conformance.Patience)))
		hear(t, peer, text)
	})
}

// Guarantee C13.
func TestAResetThatOnlyALargeWriteMeetsReachesOnClose(t *testing.T) {
	onEachPoller(t, func(t *testing.T, r *rig) {
		e := &end{Config: atOnce}
		peer, ok := plainPeer(r, e).(*net.TCPConn)
		require.True(t, ok)
		r.On(r.Home, func() {
			assert.NoError(t, errors.Join(peer.SetLinger(0), peer.Close()))
			assert.NoError(t, errOf(e.Conn().WriteString(conformance.Noise(16<<10))))
		})
		assert.ErrorIs(t, r.Closed(e), syscall.ECONNRESET)
	})
}

// Guarantee C13.
func TestAResetThatALargeWriteMeetsBeforeTheReadIsNoEndOfInput(t *testing.T) {
	onEachPoller(t, func(t *testing.T, r *rig) {
		sawEOF := false
		victim := &end{Config: atOnce, Script: loop.Handler{OnEOF: func(*loop.Conn) { sawEOF = true }}}
		relay := &end{Script: loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
			_, _ = victim.Conn().WriteString(conformance.Noise(16 << 10)) // refused, if the read came first after all
			return len(in)
		}}}
		sender := plainPeer(r, relay)
		resetter, ok := plainPeer(r, victim).(*net.TCPConn)
		require.True(t, ok)
		r.On(r.Home, func() { // so that one poll reports both, in this order
			assert.NoError(t, errOf(io.WriteString(sender, "x")))
			time.Sleep(moment)
			assert.NoError(t, errors.Join(resetter.SetLinger(0), resetter.Close()))
			time.Sleep(moment)
		})
		require.ErrorIs(t, r.Closed(victim), syscall.ECONNRESET)
		assert.False(t, sawEOF)
	})
}
