package timers

import (
	"fmt"
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// A Policy says when a timer runs again. The zero value is never.
type Policy struct {
	Period     time.Duration
	FixedRate  bool
	SkipMissed bool

	// UntilClosed has a repeating timer go on during a shutdown, as a one-shot timer does. Its runs are no activity.
	UntilClosed bool

	// Own is for eddy's own timers, which [Queue.Counts] leaves out of those that have failed.
	Own bool

	// Gate, if not nil, is asked on the owner, with the queue locked, whether a run that is due may begin. If not, the
	// timer is parked until [Timer.Resume]. It can still be canceled or moved, and it falls due no further times.
	Gate func(*Timer) bool
}

func (p Policy) check() error {
	switch {
	case p.Period > 0:
		return nil
	case p.FixedRate:
		return fmt.Errorf("scheduled: period %v is not positive", p.Period)
	}
	return fmt.Errorf("scheduled: delay %v is not positive", p.Period)
}

// next returns the deadline that follows a run which was due at last and has ended now.
func (p Policy) next(last, now time.Duration) time.Duration {
	if !p.FixedRate {
		return seam.After(now, p.Period)
	}
	next := seam.After(last, p.Period)
	if p.SkipMissed && next < now {
		if past := (now - last) % p.Period; past > 0 {
			return seam.After(now, p.Period-past)
		}
		return now
	}
	return next
}
