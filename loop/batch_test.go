package loop_test

import (
	"net"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

// Guarantees C1, C2, C7, E5. On io_uring the others' bytes have been read by the time that the first callback runs.
func TestWhatOneCallbackDoesToOthersReadyInItsTurnLosesNothing(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		if r.Home.Stats().Backend == "" {
			t.Skip("without a poller, a turn finds connections in no fixed order")
		}
		first, paused, moved, bystander := new(end), conformance.Echoing(), conformance.Echoing(), conformance.Echoing()
		first.Script.OnData = func(*loop.Conn, []byte) int {
			paused.Conn().PauseRead()
			moved.Conn().MoveTo(r.Away)
			runtime.Goexit()
			return 0
		}
		peers := []net.Conn{plainPeer(r, first), plainPeer(r, paused), plainPeer(r, moved), plainPeer(r, bystander)}
		inOneTurn(t, r.Home, func() {
			for _, nc := range peers {
				say(t, nc, "ready")
			}
		})
		assert.ErrorAs(t, r.Closed(first), new(*promise.PanicError))
		r.ExpectPanics(1)
		hear(t, peers[3], "ready")
		hear(t, peers[2], "ready")
		assert.Same(t, r.Away, moved.Conn().Loop())
		assert.Empty(t, paused.Data())
		paused.Conn().ResumeRead()
		hear(t, peers[1], "ready")
	})
}
