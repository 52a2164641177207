package scheduled

import (
	"time"

	"github.com/eddy/eddy/internal/core/seam"
)

// An Option changes how a timer repeats.
type Option func(*policy)

// SkipMissed makes a fixed-rate timer that has fallen behind go on at the next point of its schedule, instead of
// making up the runs it missed. A fixed-delay timer cannot fall behind.
func SkipMissed() Option { return func(p *policy) { p.skipMissed = true } }

// A policy says when a timer runs again. The zero value is never.
type policy struct {
	period     time.Duration
	fixedRate  bool
	skipMissed bool
}

// next returns the deadline that follows a run which was due at last and has ended now.
func (p policy) next(last, now time.Duration) time.Duration {
	if !p.fixedRate {
		return seam.After(now, p.period)
	}
	next := seam.After(last, p.period)
	if p.skipMissed && next < now {
		if past := (now - last) % p.period; past > 0 {
			return seam.After(now, p.period-past)
		}
		return now
	}
	return next
}
