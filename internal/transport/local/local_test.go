package local_test

import (
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport/local"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

func newRig(t *testing.T) *conformance.Rig {
	return conformance.NewRig(t, conformance.RealTime(t, "local"))
}

func TestConnectionsTakeNoDescriptorsAndNoGoroutines(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("descriptors are counted in /proc")
	}
	r := newRig(t)
	usage := func() (descriptors, goroutines int) {
		r.Works()
		entries, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(entries), runtime.NumGoroutine()
	}
	descriptors, goroutines := usage()
	for range 20 {
		r.Works() // its connection stays open
	}
	descriptorsNow, goroutinesNow := usage()
	assert.Equal(t, descriptors, descriptorsNow)
	assert.LessOrEqual(t, goroutinesNow, goroutines)
}

// Guarantee C5.
func TestAWriterIsHeldBackAtItsPeersReadBuffer(t *testing.T) {
	for configured, holds := range map[int]int{0: 128 << 10, 1000: 1000} {
		r := newRig(t)
		server, client := conformance.Deaf(), new(conformance.End)
		server.Config.Socket.ReadBuffer = configured
		accepted, dialed := r.Connect(server, client)
		r.On(r.Home, func() {}) // OnOpen has paused it

		sent := conformance.Noise(256 << 10)
		r.Write(dialed, sent)
		r.Until("the buffer to fill", func() bool { return dialed.Unsent() < len(sent) })
		r.On(r.Away, func() {})
		assert.Equal(t, len(sent)-holds, dialed.Unsent())
		assert.False(t, dialed.Writable())

		accepted.ResumeRead()
		r.Got(server, sent)
		r.Saw(client, "writable")
	}
}

func TestANameHasOneListenerAtATime(t *testing.T) {
	r := newRig(t)
	ln, err := r.Home.Listen("local", "orders", nil, loop.ConnConfig{})
	require.NoError(t, err)
	_, err = r.Away.Listen(" Local", " orders\n", nil, loop.ConnConfig{})
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
	assert.ErrorContains(t, err, "listen local orders")

	require.NoError(t, ln.Close())
	_, err = r.Away.Listen("local", "orders", nil, loop.ConnConfig{})
	assert.NoError(t, err)
}

func TestAnEmptyNameIsReplacedByAnUnusedOne(t *testing.T) {
	r := newRig(t)
	r.Address = func(*loop.Loop) string { return "" }
	server := new(conformance.End)
	other, ln := r.Listen(new(conformance.End)), r.Listen(server)
	assert.NotEqual(t, other.Addr(), ln.Addr())

	dialed := conformance.Must(r, r.Dial(t.Context(), ln.Addr(), new(conformance.End)))
	r.Saw(server, "open")
	assert.Equal(t, ln.Addr(), dialed.RemoteAddr())
	assert.Equal(t, dialed.LocalAddr(), server.Conn().RemoteAddr())
}

// Guarantee C10.
func TestADialToANameThatNobodyHasIsRefused(t *testing.T) {
	r := newRig(t)
	client := new(conformance.End)
	err := conformance.Failure(r, r.Dial(t.Context(), local.Addr("nobody"), client))
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.ErrorAs(t, err, new(*net.OpError))
	assert.ErrorContains(t, err, "dial local nobody")
	assert.Empty(t, client.Events())
}

func TestTheBacklogIsBoundedAndResetWhenTheListenerCloses(t *testing.T) {
	a, err := local.Listen("", netpoll.Options{})
	require.NoError(t, err)
	first, err := local.Connect(a.LocalAddr(), netpoll.Options{})
	for i := 1; i < 4096 && err == nil; i++ {
		_, err = local.Connect(a.LocalAddr(), netpoll.Options{})
	}
	require.NoError(t, err)
	_, err = local.Connect(a.LocalAddr(), netpoll.Options{})
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.ErrorContains(t, err, "4096 connections are waiting")

	require.NoError(t, a.Close())
	_, err = first.Read(make([]byte, 1))
	assert.ErrorIs(t, err, syscall.ECONNRESET)
}
