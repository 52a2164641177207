// Package conformance is the one suite of channel tests. Every transport runs it, by providing a [World].
package conformance

import (
	"testing"
	"time"

	"github.com/eddy/eddy/loop"
)

// A World is a transport, and a way to let things happen on it. The suite has eddy at both ends of each connection,
// and blocks only in Until and Pass, so that a simulation can be a World.
type World struct {
	// NewLoop returns a loop that is shut down when the test ends. A panic in a callback goes to cfg.Executor.OnPanic
	// if that is set.
	NewLoop func(cfg loop.Config) *loop.Loop

	// Network is what to listen and dial on, and PacketNetwork the same for datagrams, or empty if there are none.
	Network, PacketNetwork string

	// Address returns a fresh address for l to listen on. The listener's Addr is what to dial.
	Address func(l *loop.Loop) string

	// Server and Client, if set, adjust the configuration of accepted and of dialed connections, for TLS.
	Server, Client func(*loop.ConnConfig)

	// Until returns once cond is true, and fails the test, naming what, if that does not happen.
	Until func(what string, cond func() bool)

	// Pass lets d go by.
	Pass func(d time.Duration)

	// Buffering is at least what the transport can hold for a peer that does not read, given socket buffers of 16 KiB.
	Buffering int

	// Blind says that the transport cannot tell how much its peer has taken.
	Blind bool
}

// A Factory makes a fresh World for one test.
type Factory func(t *testing.T) World
