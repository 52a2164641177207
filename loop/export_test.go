package loop

import (
	"net"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/internal/transport"
)

var (
	TaskBudget  = taskBudget
	Alternating = alternating
)

// WrapNetwork is for a loop that has not been used yet.
func WrapNetwork(l *Loop, wrap func(transport.Network) transport.Network) {
	l.reactor.network = wrap(l.reactor.network)
}

// SocketOf returns the descriptor of an open connection without TLS.
func SocketOf(c *Conn) int {
	fd, _ := c.stream().Socket()
	return int(fd)
}

// nowhere is a stream that can only be asked for its addresses.
type nowhere struct{ transport.Stream }

func (nowhere) LocalAddr() net.Addr  { return nil }
func (nowhere) RemoteAddr() net.Addr { return nil }

// Feed gives onData the pieces, each as one read, and then the end of input. It returns why the input was rejected.
func Feed(onData func(*Conn, []byte) int, pieces ...[]byte) error {
	cfg, _ := ConnConfig{}.complete(false)
	r, c := new(reactor), newConn(nowhere{}, &Handler{OnData: onData}, cfg)
	r.caller.init(func(fn func(), _ func(error)) { fn() }, new(goroutine.Local))
	for _, p := range pieces {
		c.offer(r, p)
	}
	c.onInput(r, inputEOF)
	c.offerHeld(r)
	return c.peekExtras().framingErr
}

func init() { inTests = true }
