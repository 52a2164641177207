package loop_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

func TestTheEnvironmentChoosesTheBackEndUnlessTheConfigDoes(t *testing.T) {
	t.Setenv("EDDY_BACKEND", " \t")
	r := newRig(t)
	backend := r.Home.Stats().Backend
	if backend == netpoll.IOUring {
		backend = netpoll.Epoll
	}

	t.Setenv("EDDY_BACKEND", " "+strings.ToUpper(string(backend))+"\n")
	assert.Equal(t, backend, r.Loop(loop.Config{}).Stats().Backend)

	t.Setenv("EDDY_BACKEND", "select")
	err := errOf(loop.New(loop.Config{}))
	assert.ErrorContains(t, err, "EDDY_BACKEND")
	assert.ErrorContains(t, err, `"select"`)
	if backend != "" {
		assert.Equal(t, backend, r.Loop(loop.Config{Backend: backend}).Stats().Backend)
	}
}

// This is for gVisor above all, whose nested epoll instances differ from those of Linux.
//
// Guarantee E7.
func TestASleepingLoopHearsItsSocketsEveryTime(t *testing.T) {
	r := newRig(t)
	addr := listenEcho(t, r.Home)
	for range 3 {
		comesToRest(r, r.Home)
		nc := plainDial(t, addr)
		for range 3 {
			comesToRest(r, r.Home)
			roundTrip(t, nc, "awake?")
		}
	}
}
