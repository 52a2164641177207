//go:build linux

package load

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"time"

	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

var errCorrupt = errors.New("the reply differs from the request")

// variants is how many different messages there are.
const variants = 4093

// messages are overlapping pieces of random bytes. They cost nothing to make, and yet a reply that is stale or
// meant for another connection is all but sure to differ.
type messages []byte

func newMessages(size int) messages {
	m := make(messages, size+variants)
	_, _ = rand.NewChaCha8([32]byte{}).Read(m) // never fails
	return m
}

func (m messages) at(i int) []byte { return m[i%variants:][:len(m)-variants] }

type conn struct {
	fd      netpoll.FD
	session *session // nil without TLS

	unsent  []byte // as it goes on the wire
	due     []byte // the rest of the reply
	started time.Time
}

func dial(server *net.TCPAddr, secure bool) (*conn, error) {
	if secure {
		return dialTLS(server)
	}
	fd, err := sock.Connect(server, netpoll.Options{KeepAlive: -1})
	return &conn{fd: fd}, err
}

func (c *conn) request(message []byte, now time.Time) (err error) {
	c.unsent, c.due, c.started = message, message, now
	if c.session != nil {
		c.unsent, err = c.session.seal(message)
	}
	return err
}

// reply checks what came off the wire, and reports whether it completed a reply.
func (c *conn) reply(got []byte) (complete bool, err error) {
	if c.session != nil {
		if got, err = c.session.open(got); err != nil {
			return false, err
		}
	}
	var ok bool
	if c.due, ok = bytes.CutPrefix(c.due, got); !ok {
		return false, errCorrupt
	}
	return len(got) > 0 && len(c.due) == 0, nil
}
