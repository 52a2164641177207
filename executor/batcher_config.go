package executor

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/eddy/eddy/internal/core/setting"
)

// BatcherConfig configures a [Batcher]. The zero value is valid.
type BatcherConfig struct {
	// Name identifies the batcher in the log. It defaults to the name of the flush function.
	Name string

	// MaxItems is the size of a full batch, which is flushed at once. It defaults to 100.
	MaxItems int

	// MaxWeight is the most that a batch may weigh, in the unit of [Batcher.AddWeighted], such as bytes. A heavier item is
	// a batch by itself. If it is zero, weights are ignored.
	MaxWeight int

	// MaxAge is how long an item waits for its batch to fill. It defaults to 10 ms.
	MaxAge time.Duration

	// MaxFlushes is how many flushes may be under way at once. It defaults to 1, which also keeps them in order.
	MaxFlushes int

	// MaxPending bounds the items that wait for a flush to start. It is at least MaxItems, and defaults to ten times
	// that. MaxWeight times MaxPending/MaxItems bounds their weight, which the last item may overshoot.
	//
	// At a bound, Add waits. A plain callback cannot: its item is refused if MaxPending is set, and otherwise accepted.
	MaxPending int
}

func (c BatcherConfig) withDefaults() (BatcherConfig, error) {
	c.MaxItems = cmp.Or(c.MaxItems, 100)
	c.MaxAge = cmp.Or(c.MaxAge, 10*time.Millisecond)
	c.MaxFlushes = cmp.Or(c.MaxFlushes, 1)
	c.MaxPending = cmp.Or(c.MaxPending, max(10*min(c.MaxItems, math.MaxInt/10), c.MaxItems))
	err := cmp.Or(
		setting.NotNegative("executor: BatcherConfig.MaxItems", c.MaxItems),
		setting.NotNegative("executor: BatcherConfig.MaxWeight", c.MaxWeight),
		setting.NotNegative("executor: BatcherConfig.MaxAge", c.MaxAge),
		setting.NotNegative("executor: BatcherConfig.MaxFlushes", c.MaxFlushes),
	)
	if err == nil && c.MaxPending < c.MaxItems {
		err = fmt.Errorf("executor: BatcherConfig.MaxPending %d is less than MaxItems %d", c.MaxPending, c.MaxItems)
	}
	return c, err
}

// isFull reports whether a batch can take no more.
func (c *BatcherConfig) isFull(items, weight int) bool {
	return items >= c.MaxItems || c.MaxWeight > 0 && weight >= c.MaxWeight
}

// hasRoom reports whether another item may join those that wait for a flush.
func (c *BatcherConfig) hasRoom(items, weight int) bool {
	return items < c.MaxPending && (c.MaxWeight == 0 || weight/c.MaxWeight < c.MaxPending/c.MaxItems)
}
