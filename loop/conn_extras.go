package loop

import "time"

// extras is what most connections never need, and so an idle one does not pay for.
type extras struct {
	// Guarded by the connection's mu.
	flushes  []flush
	taken    int64 // bytes sent while a flush was waiting
	changes  int   // of writability, that OnWritable has yet to hear of
	move     *move
	serveErr error // what the routine of Serve has failed with; a reset follows the output

	files       []*fileSend // one for each markFile in the output
	fileBytes   int64       // that those have yet to send
	upgrade     *upgrade    // from StartTLS until the handshake is over
	memberships []*member
	holds       holds
	idleAfter   *idleTimeouts // from SetIdleTimeouts; or nil

	// Only the loop uses these, except that Flush reads writeErr under mu.
	delivery           delivery
	liveness           *liveness     // nil until there is a read or write idle timeout
	newUntil           time.Duration // a drain spares it until then if it has sent nothing; or zero
	foundIdle          bool          // by a drain, which looks again behind the tasks that were queued then
	awaitingPeer       bool          // the loop would close the connection, but for a transfer
	closeAfterTransfer bool          // the input has ended, and the handler has no OnEOF
	transferring       bool          // it is counted in its executor's transfers
	toldUnwritable     bool          // OnWritable last heard false
	writeErr           error         // why output was dropped
	earlyErr           error         // why an early write failed
	readErr            error         // why the input is broken
	framingErr         error         // why a framing helper rejected the input; OnClose gets it after a graceful close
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
