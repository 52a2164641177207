//go:build linux

// Package load drives an echo server. Each connection has one request in flight, and every byte that comes back
// is compared with what was sent.
package load

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
)

// A Generator is a set of connections to one server. It is for one goroutine.
type Generator interface {
	// Connect adds n connections, and has one request answered on each.
	Connect(n int) error

	// Run sends requests for d, and waits for the last replies. The sample has their "p50" and "p99", the number of
	// "requests", the time "elapsed", and how long the generator was "working" rather than waiting.
	Run(d time.Duration) (stats.Sample, error)

	// Close resets the connections, so that they leave no ports in TIME_WAIT.
	Close() error
}

var errCorrupt = errors.New("the reply differs from the request")

// variants is how many different messages there are. It is a prime, so that any stride visits them all.
const variants = 4093

// messages are overlapping pieces of random bytes. They cost nothing to make, and yet a reply that is stale or
// meant for another connection is all but sure to differ.
type messages []byte

func newMessages(size int) messages {
	m := make(messages, size+variants)
	_, _ = rand.NewChaCha8([32]byte{}).Read(m) // never fails
	return m
}

func (m messages) size() int { return len(m) - variants }

func (m messages) at(i int) []byte { return m[i%variants:][:m.size()] }

// verify returns what is still due after got.
func verify(due, got []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(due, got)
	if !ok {
		return nil, errCorrupt
	}
	return rest, nil
}

func summarize(times []time.Duration, elapsed, working time.Duration) stats.Sample {
	s := stats.Latencies(times)
	s["requests"], s["elapsed"], s["working"] = float64(len(times)), float64(elapsed), float64(working)
	return s
}
