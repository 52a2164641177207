package plain

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A conn's mu guards all of it, but stream is fixed once it is open.
type conn struct {
	socket
	address string // to dial
	stream  transport.Stream
	open    bool
	dialErr error

	inbox             []byte
	asked             int // the bytes that a waiting Read has room for
	outbox            []byte
	writing           bool // a Write is waiting for room
	shut              bool // by CloseWrite
	readErr, writeErr error
	readBy, writeBy   time.Time

	finished, released bool // the stream has had CloseWrite, and Close
}

// Dial is [net.Dialer.DialContext].
func (h *Host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	network, err := streamNetwork("dial", network)
	if err != nil {
		return nil, err
	}
	c := &conn{address: strings.TrimSpace(address)}
	c.init(h, network, address, c.step)
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.updateLocked()
	for !c.open {
		if err := cmp.Or(ctx.Err(), c.checkLocked(time.Time{}), c.dialErr); err != nil {
			c.closed = true
			return nil, &net.OpError{Op: "dial", Net: network, Addr: transport.Name{Net: network, Name: address}, Err: err}
		}
		c.updateLocked()
		c.waitLocked(time.Time{}, ctx.Done())
	}
	return c, nil
}

// updateLocked says what the next step needs.
func (c *conn) updateLocked() {
	var events uint32
	if c.asked > 0 {
		events = readable
	}
	switch {
	case c.released:
		events = 0
	case len(c.outbox) > 0:
		events |= writable
	case c.closed || c.stream == nil || c.shut && !c.finished:
		events = always
	case !c.open:
		events = writable
	}
	c.want(events)
}

// step makes one call of the stream.
func (c *conn) step() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.released:
	case len(c.outbox) > 0 && c.send():
	case len(c.outbox) == 0 && c.closed:
		c.release()
	case !c.open:
		c.connect()
	case len(c.outbox) == 0 && c.shut && !c.finished:
		c.finished = true
		_ = c.stream.CloseWrite() // a Read will tell of a reset
	case c.asked > 0:
		c.receive()
	}
	c.updateLocked()
}

func (c *conn) connect() {
	var err error
	if c.stream != nil {
		c.open, err = c.try(writable, c.stream.Establish)
	} else if c.stream, err = c.host.connect(c.network, c.address); err == nil {
		err = c.stream.Attach(nil, c)
		c.ready.And(^writable) // until there is an answer
	}
	if err != nil {
		c.open, c.dialErr = false, err
		c.release()
	}
	c.tellLocked()
}

func (h *Host) connect(network, address string) (transport.Stream, error) {
	to, err := h.Network.Resolve(network, address)
	if err != nil {
		return nil, err
	}
	return h.Network.Connect(to[0], netpoll.Options{})
}

func (c *conn) release() {
	switch c.released = true; {
	case c.stream == nil:
	case len(c.inbox) > 0: // as TCP does for input that nobody has read
		_ = c.stream.Reset()
	default:
		_ = c.stream.Close()
	}
}

func (c *conn) send() bool {
	done, err := c.try(writable, func() error {
		n, err := c.stream.Write([][]byte{c.outbox})
		c.outbox = c.outbox[n:]
		return err
	})
	if err != nil {
		c.outbox, c.writeErr = nil, err
	}
	if c.writing {
		c.tellLocked()
	}
	return done
}

const maxRead = 64 << 10

func (c *conn) receive() {
	done, err := c.try(readable, func() error {
		room := make([]byte, min(c.asked, maxRead))
		n, err := c.stream.Read(room)
		c.inbox = room[:n]
		return err
	})
	if done {
		c.asked, c.readErr = 0, err
		c.tellLocked()
	}
}

func (c *conn) fail(op string, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // readers compare it so
		return err
	}
	return &net.OpError{Op: op, Net: c.network, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := c.checkLocked(c.readBy); err != nil {
			c.asked = 0
			return 0, c.fail("read", err)
		}
		if len(c.inbox) > 0 || len(p) == 0 {
			n := copy(p, c.inbox)
			c.inbox = c.inbox[n:]
			return n, nil
		}
		if c.readErr != nil {
			return 0, c.fail("read", c.readErr)
		}
		c.asked = len(p)
		c.updateLocked()
		c.waitLocked(c.readBy, nil)
	}
}

func (c *conn) Write(p []byte) (n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for ownTurn := false; ; c.waitLocked(c.writeBy, nil) {
		err = cmp.Or(c.checkLocked(c.writeBy), c.writeErr)
		if err == nil && c.shut {
			err = os.NewSyscallError("write", syscall.EPIPE)
		}
		if err == nil && (ownTurn || !c.writing) {
			piece := p[n:min(len(p), n+c.host.Room-len(c.outbox))]
			c.outbox, n = append(c.outbox, piece...), n+len(piece)
			c.updateLocked()
			if n < len(p) {
				c.writing, ownTurn = true, true
				continue
			}
		} else if err == nil {
			continue
		}
		if ownTurn {
			c.writing = false
			c.tellLocked()
		}
		return n, c.fail("write", err)
	}
}

func (c *conn) change(op string, edit func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkLocked(time.Time{}); err != nil {
		return c.fail(op, err)
	}
	edit()
	c.updateLocked()
	c.tellLocked()
	return nil
}

func (c *conn) Close() error      { return c.change("close", func() { c.closed = true }) }
func (c *conn) CloseWrite() error { return c.change("close", func() { c.shut = true }) }
func (c *conn) SetDeadline(t time.Time) error {
	return c.change("set", func() { c.readBy, c.writeBy = t, t })
}
func (c *conn) SetReadDeadline(t time.Time) error  { return c.change("set", func() { c.readBy = t }) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.change("set", func() { c.writeBy = t }) }
func (c *conn) LocalAddr() net.Addr                { return c.stream.LocalAddr() }
func (c *conn) RemoteAddr() net.Addr               { return c.stream.RemoteAddr() }
