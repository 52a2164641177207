package secure

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

const (
	// stallTime is how long a peer may keep its handshake waiting while others need the place. The waits add up, so
	// it does not help to send a byte now and then.
	stallTime = time.Second

	sweepInterval = 50 * time.Millisecond
)

var errEvicted = fmt.Errorf("tls: the peer stalled for %v while other handshakes waited for room (MaxHandshakes): %w",
	stallTime, os.ErrDeadlineExceeded)

func (l *Limiter) planSweepLocked(host seam.Host) {
	if l.stopSweep == nil && l.nextForPlaceLocked() != nil {
		l.stopSweep = host.AfterFunc(sweepInterval, func() { l.sweep(host) })
	}
}

// sweep evicts one stalled handshake for each that waits for a place, as far as there are any. Their places go to the
// newest of those, so that a crowd of stalling peers delays a later one by one stallTime, however large it is.
func (l *Limiter) sweep(host seam.Host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := host.Elapsed()
	waiting := slices.AppendSeq(slices.Collect(l.forPlace.All()), l.favored.All())
	for s := range l.parked.All() {
		if l.evicted < len(waiting) && !s.evicted && s.waited+now-s.parkedAt >= stallTime {
			s.evicted = true
			l.evicted++
			s.wake()
		}
	}
	for _, s := range waiting[max(len(waiting)-l.evicted, 0):] {
		s.moveLocked(&l.favored)
	}
	l.stopSweep = nil
	l.planSweepLocked(host)
}

// isEvicted reports whether the handshake must fail if it has to wait for its peer. It may go on while it has input,
// since it may have been the loop that was late.
func (s *slot) isEvicted() bool {
	s.limiter.mu.Lock()
	defer s.limiter.mu.Unlock()
	return s.evicted
}
