//go:build linux && (amd64 || arm64) && !purego && !eddy_portable && !race

package loop_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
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
