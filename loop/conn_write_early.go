package loop

import (
	"errors"

	"github.com/eddy/eddy/internal/transport/system"
	"github.com/eddy/eddy/netpoll"
)

// With [ConnConfig.WriteAtOnce], a large write on the loop goes to the kernel at once, while its bytes are still in the processor's cache, and so
// needs no copy. Everything else is as if it had been queued: the bytes count as unsent until the connection's next
// update, which takes the result. So back-pressure comes at the same write, and a turn has only one such call for
// each connection.

// minEarlyWrite is the size from which a copy costs more than a system call that could have been shared.
const minEarlyWrite = 8 << 10

// writeEarlyLocked returns how much of p it has sent.
func (c *Conn) writeEarlyLocked(p []byte) int {
	if !c.cfg.WriteAtOnce || len(p) < minEarlyWrite || !c.output.Empty() {
		return 0
	}
	l := c.Loop()
	if l == nil || !l.InLoop() || !c.attached || c.life != lifeOpen || c.out != outputReady {
		return 0
	}
	fd, ok := c.stream().Socket()
	if !ok {
		return 0
	}
	n, err := system.Send(fd, p)
	switch {
	case err == nil:
		c.output.AddSent(n)
	case errors.Is(err, netpoll.ErrAgain):
		return 0
	default: // the kernel tells of an error only once
		n, c.ownExtras().earlyErr = 0, err
	}
	c.status.set(statusWroteEarly)
	return n
}

// takeEarlyWrite returns the result of an early write that has yet to be taken, if there is one.
func (c *Conn) takeEarlyWrite() (n int, ok bool, err error) {
	if !c.status.clear(statusWroteEarly) {
		return 0, false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Sent(), true, c.peekExtras().earlyErr
}
