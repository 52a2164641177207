package loop

import (
	"time"

	"github.com/eddy/eddy/promise"
)

// extras is what most connections never need, and so an idle one does not pay for.
type extras struct {
	// Guarded by the connection's mu.
	flushes  []flush
	taken    int64 // bytes sent while a flush was waiting
	changes  int   // of writability, that OnWritable has yet to hear of
	move     *move
	serveErr error                      // what the routine of Serve has failed with; a reset follows the output
	writable *promise.Promise[struct{}] // for WhenWritable, while it is unwritable; or nil

	parts       []part                 // one for each markPart in the output
	partBytes   int64                  // that those have yet to send
	reclaimed   int                    // the memory of the loans among them that had to be copied
	upgrade     *upgrade               // from StartTLS until the handshake is over
	memberships []*member              // up to maxLazy of them
	direct      map[*Broadcast]*member // the others
	holds       holds
	idleAfter   *idleTimeouts // from SetIdleTimeouts; or nil

	// Only the loop uses these, except that Flush reads writeErr under mu.
	delivery       delivery
	graceEnd       time.Duration // of the wait for a request that may be on its way; or zero
	graceKind      graceKind
	looks          int   // how often its use has awaited tasks
	toldUnwritable bool  // OnWritable last heard false
	writeErr       error // why output was dropped
	earlyErr       error // why an early write failed
	readErr        error // why the input is broken
	framingErr     error // why a framing helper rejected the input; OnClose gets it after a graceful close
}

var noExtras extras

// ownExtras returns c's extras for writing.
func (c *Conn) ownExtras() *extras {
	if c.extras.Load() == nil {
		c.extras.CompareAndSwap(nil, new(extras))
	}
	return c.extras.Load()
}

// peekExtras returns them for reading only, and makes none.
func (c *Conn) peekExtras() *extras {
	if x := c.extras.Load(); x != nil {
		return x
	}
	return &noExtras
}
