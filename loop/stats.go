package loop

import (
	"sync/atomic"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/netpoll"
)

// Stats is a snapshot of a loop's counters, or the sum over a group. It encodes as JSON.
type Stats struct {
	executor.Stats

	Backend  netpoll.Backend // empty if the loop has no poller
	Rebuilds uint64          // of the poller

	Channels     int    // of every kind, that are registered now
	Accepted     uint64 // connections, by this loop's listeners
	BytesRead    uint64
	BytesWritten uint64
}

type meters struct {
	channels                atomic.Int64
	accepted, read, written atomic.Uint64
}

// Stats returns a snapshot of the loop's counters.
func (l *Loop) Stats() Stats {
	r := &l.reactor
	s := Stats{
		Stats:        l.Executor.Stats(),
		Channels:     int(r.meters.channels.Load()),
		Accepted:     r.meters.accepted.Load(),
		BytesRead:    r.meters.read.Load(),
		BytesWritten: r.meters.written.Load(),
	}
	if r.poller != nil {
		s.Backend, s.Rebuilds = r.poller.Backend(), r.poller.Rebuilds()
	}
	return s
}
