//go:build linux

// Package load drives an echo server. Each connection has one request in flight, and every byte that comes back
// is compared with what was sent.
//
// On loopback a client does the same work in the kernel as its server, so it keeps up only by doing less of
// everything else. This one batches its system calls and allocates nothing of its own for a request. It never sleeps
// and has no epoll instance, so the server does not pay for telling it of a reply.
package load

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

const (
	connectBatch = 250 // connections made at once, which must fit in the server's backlog
	patience     = 10 * time.Second
)

// A Generator is a set of connections to one server. It is for one goroutine.
type Generator struct {
	// Churn gives each request of Run after a connection's first a new connection. The old one is reset, since
	// an orderly close would hold its port in TIME_WAIT, and the ports would run out within seconds.
	Churn bool

	server   *net.TCPAddr
	secure   bool
	messages messages
	batch    int
	kernel   *netpoll.Poller[struct{}] // for its batches: nothing is registered
	conns    []*conn

	sent, inFlight int
	times          []time.Duration

	// Scratch for one batch.
	polls            []unix.PollFd
	input            []byte
	readers, writers []*conn
	transfers        []netpoll.Transfer
}

// New returns a generator of messages of the given size. If secure, it speaks TLS and accepts any certificate.
func New(address string, size int, secure bool) (*Generator, error) {
	server, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	kernel, err := netpoll.New[struct{}]("")
	if err != nil {
		return nil, err
	}
	batch := min(max(256<<10/size, 1), netpoll.MaxTransfers) // its input stays in the cache
	return &Generator{
		server: server, secure: secure, messages: newMessages(size), batch: batch, kernel: kernel,
		input: make([]byte, batch*(size+recordRoom)), times: make([]time.Duration, 0, 1<<20),
	}, nil
}

// Connect adds n connections, and has one request answered on each.
func (g *Generator) Connect(n int) error {
	for ; n > 0; n -= connectBatch {
		first := len(g.conns)
		for range min(n, connectBatch) {
			c, err := dial(g.server, g.secure)
			if err != nil {
				return fmt.Errorf("connection %d: %w", len(g.conns)+1, err)
			}
			g.conns = append(g.conns, c)
		}
		if err := g.exchange(g.conns[first:], time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// Run sends requests for d, and waits for the last replies. The sample has their "p50" and "p99", the number of
// "requests", and the time "elapsed".
func (g *Generator) Run(d time.Duration) (stats.Sample, error) {
	start := time.Now()
	if err := g.exchange(g.conns, start.Add(d)); err != nil {
		return nil, err
	}
	elapsed := time.Since(start)
	s := stats.Latencies(g.times)
	s["requests"], s["elapsed"] = float64(len(g.times)), float64(elapsed)
	return s, nil
}

// Close resets the connections, so that they leave no ports in TIME_WAIT.
func (g *Generator) Close() error {
	err := g.kernel.Close()
	for _, c := range g.conns {
		err = errors.Join(err, sock.Reset(c.fd))
	}
	return err
}

// exchange goes round conns, and keeps them busy until the end. Each gets one request at least.
func (g *Generator) exchange(conns []*conn, end time.Time) error {
	g.times = g.times[:0]
	for batch := range slices.Chunk(conns, g.batch) {
		now := time.Now()
		for _, c := range batch {
			if err := g.request(c, now); err != nil {
				return err
			}
		}
		if err := g.send(); err != nil {
			return err
		}
	}
	for active := time.Now(); g.inFlight > 0; {
		for batch := range slices.Chunk(conns, g.batch) {
			if err := g.poll(batch); err != nil {
				return err
			}
			if len(g.readers)+len(g.writers) == 0 {
				continue
			}
			if err := g.receive(end); err != nil {
				return err
			}
			if err := g.send(); err != nil {
				return err
			}
			active = time.Now()
		}
		if time.Since(active) > patience {
			return fmt.Errorf("%d requests had no reply for %v", g.inFlight, patience)
		}
	}
	return nil
}
