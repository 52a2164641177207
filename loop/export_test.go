package loop

import (
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/promise"
)

var TaskBudget = taskBudget

// WrapNetwork is for a loop that has not been used yet.
func WrapNetwork(l *Loop, wrap func(transport.Network) transport.Network) {
	l.reactor.network = wrap(l.reactor.network)
}

// SocketOf returns the descriptor of an open connection without TLS.
func SocketOf(c *Conn) int {
	fd, _ := c.stream.Socket()
	return int(fd)
}

// Feed gives onData the pieces, each as one read, and then the end of input. It returns why the input was rejected.
func Feed(onData func(*Conn, []byte) int, pieces ...[]byte) error {
	r, c := new(reactor), new(Conn)
	r.caller.init(func(fn func(), _ func(*promise.PanicError)) { fn() })
	c.node.Value = c
	c.cfg, _ = ConnConfig{}.complete(false)
	c.SetHandler(&Handler{OnData: onData})
	for _, p := range pieces {
		c.offer(r, p)
	}
	c.end = seen
	c.deliverHeld(r)
	return c.verdict
}
