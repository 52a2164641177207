package loop

// extras is what most connections never need, and so an idle one does not pay for. Guarded by mu, except as noted.
type extras struct {
	flushes []flush
	taken   int64 // bytes sent while a flush was waiting
	flips   int   // changes of writability that OnWritable has yet to hear of
	move    *move
	failure error // why output was dropped; only the loop writes it, and so may read it without mu
	broken  error // what ended the input, if that waits behind bytes that the handler has yet to see; the loop's own
	verdict error // why the input was rejected, for OnClose; the loop's own
}

var noExtras extras

// extra returns c's extras for writing.
func (c *Conn) extra() *extras {
	if c.extras.Load() == nil {
		c.extras.CompareAndSwap(nil, new(extras))
	}
	return c.extras.Load()
}

// anyExtra returns them for reading only, and makes none.
func (c *Conn) anyExtra() *extras {
	if x := c.extras.Load(); x != nil {
		return x
	}
	return &noExtras
}
