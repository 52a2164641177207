package loop

// A Handler has callbacks that run on the connection's loop, never inside one another. Any may be nil, and one Handler
// may serve many connections. A panic in one closes that connection only.
type Handler struct {
	// OnOpen comes first, once.
	OnOpen func(c *Conn)

	// OnData is offered the bytes that have arrived and were not consumed before, and returns how many of them it
	// consumed. in is lent: it is valid only during the call, and a simulation spoils it then.
	// The rest is offered again: at once if some was consumed, and
	// otherwise with the next bytes to arrive, or after ResumeRead or SetHandler. If it is nil, the input is discarded.
	OnData func(c *Conn, in []byte) (consumed int)

	// OnEOF comes once every byte has been offered and the peer will send no more. If nil, the connection is closed
	// as soon as it is writable and has no [Conn.Hold], which sends what has been written so far.
	// Bytes that OnData has left unconsumed stay, so ResumeRead can still have them offered again.
	OnEOF func(c *Conn)

	// OnWritable is told each time that the unsent bytes pass HighWater, and then fall to LowWater: in order, by the
	// end of the turn.
	OnWritable func(c *Conn, writable bool)

	// OnIdle comes each time that [ConnConfig.IdleTimeout] passes with no traffic. If nil, the connection is closed, or
	// aborted with a timeout error if it is held or unwritable, a Flush is waiting, or its routine is at work.
	OnIdle func(c *Conn)

	// OnReadIdle comes each time that [ConnConfig.ReadIdleTimeout] passes with no input. If nil, the connection is aborted
	// with an error that matches [os.ErrDeadlineExceeded].
	OnReadIdle func(c *Conn)

	// OnWriteIdle comes each time that [ConnConfig.WriteIdleTimeout] passes with no output, which is the time for a
	// heartbeat. If nil, the connection ends as it does for OnIdle.
	OnWriteIdle func(c *Conn)

	// OnShutdown comes once when the loop shuts down, after the tasks that it had accepted by then, or after OnOpen if
	// that is later. The connection keeps working until it is idle and the loop is quiet, and is then closed as by Close. It also comes
	// for [Listener.Drain].
	OnShutdown func(c *Conn)

	// OnClose comes last, once, to each connection that had OnOpen, and after the routine of [Serve]. err is nil after a clean close, which
	// means that none of what was written was cut.
	OnClose func(c *Conn, err error)

	// OnHandshakeError is the only callback of an accepted or adopted connection whose TLS handshake fails. If it is nil,
	// the error is logged as a warning, or at the debug level if the peer has only hung up.
	OnHandshakeError func(c *Conn, err error)
}
