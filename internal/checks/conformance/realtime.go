package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// Patience is how long a test on the real clock waits for something that ought to happen.
const Patience = 20 * time.Second

var addresses atomic.Int64

// RealTime returns a World of real loops on the real clock. TCP is on loopback, with UDP beside it; "unix" has its
// paths in a temporary directory; any other network gets a name that is new to the process.
func RealTime(t *testing.T, network string) World {
	w := World{Network: network, Pass: time.Sleep, Buffering: 1 << 20}
	p, err := netpoll.New[int]("")
	if w.Blind = err != nil && network != "local"; err == nil {
		require.NoError(t, p.Close())
	}
	w.NewLoop = func(cfg loop.Config) *loop.Loop {
		l, err := loop.New(cfg)
		require.NoError(t, err)
		t.Cleanup(func() {
			ctx, cancel := context.WithTimeout(context.Background(), Patience)
			defer cancel()
			begun := l.State() >= executor.ShuttingDown // by the test, which knows what to expect of it
			if err := l.Shutdown(ctx); !begun || ctx.Err() != nil {
				assert.NoError(t, err)
			}
		})
		return l
	}
	w.Until = func(what string, cond func() bool) {
		t.Helper()
		for start := time.Now(); !cond(); time.Sleep(200 * time.Microsecond) {
			if time.Since(start) > Patience {
				t.Fatalf("gave up waiting for %s", what)
			}
		}
	}
	w.Address = func(*loop.Loop) string {
		switch network {
		case "tcp", "tcp4":
			return "127.0.0.1:0"
		case "tcp6":
			return "[::1]:0"
		case "unix":
			dir, err := os.MkdirTemp("", "eddy") // a test's name makes too long a path for a socket
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
			return filepath.Join(dir, "socket")
		}
		return fmt.Sprint("conformance-", addresses.Add(1))
	}
	if version, ok := strings.CutPrefix(network, "tcp"); ok {
		w.PacketNetwork = "udp" + version
	}
	return w
}
