//go:build linux && (amd64 || arm64) && !purego && !eddy_portable && !race

package loop_test

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/internal/checks/conformance"
)

// Under the race detector a sync.Pool drops things on purpose.
func TestAnEchoAllocatesNothing(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		addr := listenEcho(t, r.Home)
		peers := []net.Conn{plainDial(t, addr), plainDial(t, addr), plainDial(t, addr)}
		for _, size := range []int{512, 16 << 10} {
			message := make([]byte, size)
			assert.Zero(t, testing.AllocsPerRun(300, func() { echoAll(t, peers, message) }))
		}
	})
}

func TestAnEchoThroughServeAllocatesNothingEvenWithADeadline(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		echo := func(_ context.Context, nc net.Conn) error {
			for p := make([]byte, 4<<10); ; {
				_ = nc.SetDeadline(time.Now().Add(time.Hour)) // the Read fails too
				n, err := nc.Read(p)
				if err != nil {
					return io.EOF
				}
				_, _ = nc.Write(p[:n]) // a refusal shows as missing bytes
			}
		}
		peers := []net.Conn{plainPeer(r, conformance.Serving(echo)), plainPeer(r, conformance.Serving(echo))}
		for _, size := range []int{512, 16 << 10} {
			message := make([]byte, size)
			assert.Zero(t, testing.AllocsPerRun(300, func() { echoAll(t, peers, message) }))
		}
	})
}
