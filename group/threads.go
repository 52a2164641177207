package group

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
)

// threads counts the loops of all the PerChannels in the process that may each need a thread. The runtime ends
// a process that passes its limit on threads, so a channel has to be refused before that.
var threads threadCount

type threadCount struct {
	mu    sync.Mutex
	taken int
}

// reserve counts one more thread, unless too few would be left for the rest of the program.
func (c *threadCount) reserve() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := threadLimitLocked()
	if headroom := limit/10 + runtime.GOMAXPROCS(0) + 16; c.taken >= limit-headroom {
		return fmt.Errorf("%w: the process has %d loops for them, each with a thread, and Go allows %d threads in all; "+
			"see debug.SetMaxThreads", ErrTooManyChannels, c.taken, limit)
	}
	c.taken++
	return nil
}

// add counts n more threads, or fewer if n is negative, whatever the limit.
func (c *threadCount) add(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken += n
}

// threadLimitLocked returns the runtime's limit on threads, which can only be read by setting it. Raising it for an
// instant harms nothing. If the program sets it in that instant, the program's value is the one that stays.
func threadLimitLocked() int {
	limit := debug.SetMaxThreads(math.MaxInt32)
	for expected := math.MaxInt32; ; {
		found := debug.SetMaxThreads(limit)
		if found == expected {
			return limit
		}
		expected, limit = limit, found
	}
}
