//go:build linux

package load

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/transport/sock"
	"github.com/eddy/eddy/netpoll"
)

// poll finds the readers and the writers in a batch.
func (g *Generator) poll(batch []*conn) error {
	g.polls, g.readers = g.polls[:0], g.readers[:0]
	for _, c := range batch {
		p := unix.PollFd{Fd: int32(c.fd), Events: unix.POLLIN}
		if len(c.unsent) > 0 {
			p.Events |= unix.POLLOUT
		}
		g.polls = append(g.polls, p)
	}
	if _, err := unix.Poll(g.polls, 0); err != nil && !errors.Is(err, unix.EINTR) {
		return fmt.Errorf("poll: %w", err)
	}
	for i, p := range g.polls {
		if p.Revents&^unix.POLLOUT != 0 {
			g.readers = append(g.readers, batch[i])
		}
		if p.Revents&unix.POLLOUT != 0 {
			g.writers = append(g.writers, batch[i])
		}
	}
	return nil
}

func (g *Generator) request(c *conn, now time.Time) error {
	g.sent++
	g.inFlight++
	g.writers = append(g.writers, c)
	return c.request(g.messages.at(g.sent), now)
}

// receive reads from the readers, and before the end follows each complete reply with a request.
func (g *Generator) receive(end time.Time) error {
	room := len(g.input) / g.batch
	g.transfers = g.transfers[:0]
	for i, c := range g.readers {
		g.transfers = append(g.transfers, netpoll.Transfer{FD: c.fd, Data: g.input[i*room:][:room]})
	}
	g.kernel.Transfer(g.transfers)
	now := time.Now()
	for i, c := range g.readers {
		t := &g.transfers[i]
		if errors.Is(t.Err, netpoll.ErrAgain) {
			continue
		}
		if t.Err != nil {
			return fmt.Errorf("receive: %w", t.Err)
		}
		complete, err := c.reply(t.Data[:t.N])
		if err != nil {
			return err
		}
		if !complete {
			continue
		}
		g.inFlight--
		g.times = append(g.times, now.Sub(c.started))
		if now.Before(end) {
			if err := g.follow(c, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow makes the request that comes after a reply.
func (g *Generator) follow(c *conn, now time.Time) error {
	if g.Churn {
		next, err := dial(g.server, g.secure)
		if err != nil {
			return fmt.Errorf("reconnect: %w", err)
		}
		old := c.fd
		*c = *next
		if err := sock.Reset(old); err != nil {
			return fmt.Errorf("close: %w", err)
		}
	}
	return g.request(c, now)
}

func (g *Generator) send() error {
	g.transfers = g.transfers[:0]
	for _, c := range g.writers {
		g.transfers = append(g.transfers, netpoll.Transfer{FD: c.fd, Send: true, Data: c.unsent})
	}
	g.kernel.Transfer(g.transfers)
	for i, c := range g.writers {
		t := &g.transfers[i]
		if t.Err != nil && !errors.Is(t.Err, netpoll.ErrAgain) {
			return fmt.Errorf("send: %w", t.Err)
		}
		c.unsent = c.unsent[t.N:]
	}
	g.writers = g.writers[:0]
	return nil
}
