//go:build linux

package load

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/netpoll"
)

const (
	connectBatch = 250 // connections made at once, which must fit in the server's backlog
	patience     = 10 * time.Second
)

type conn struct {
	fd      netpoll.FD
	token   netpoll.Token
	blocked bool // the poller also watches for room to send

	unsent, due []byte
	started     time.Time
}

// plain polls without ever sleeping, so that the server does not pay for waking it, and batches its system calls.
type plain struct {
	server   *net.TCPAddr
	poller   *netpoll.Poller[*conn]
	conns    []*conn
	messages messages
	sent     int
	inFlight int
	times    []time.Duration

	// Scratch for one batch.
	input            []byte
	readers, writers []*conn
	transfers        []netpoll.Transfer
}

// Plain returns a generator that sends messages of the given size over TCP.
func Plain(address string, size int) (Generator, error) {
	server, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	poller, err := netpoll.New[*conn]("")
	if err != nil {
		return nil, err
	}
	// A batch is small enough for its input to stay in the cache.
	batch := min(max(256<<10/size, 1), netpoll.MaxTransfers)
	return &plain{
		server: server, poller: poller, messages: newMessages(size),
		input: make([]byte, batch*size), readers: make([]*conn, 0, batch), times: make([]time.Duration, 0, 1<<20),
	}, nil
}

func (p *plain) Connect(n int) error {
	for ; n > 0; n -= connectBatch {
		first := len(p.conns)
		for range min(n, connectBatch) {
			fd, err := netpoll.Connect(p.server, netpoll.Options{KeepAlive: -1})
			if err != nil {
				return fmt.Errorf("connection %d: %w", len(p.conns)+1, err)
			}
			c := &conn{fd: fd}
			p.conns = append(p.conns, c)
			if c.token, err = p.poller.Add(fd, netpoll.Readable, c); err != nil {
				return err
			}
		}
		if _, err := p.exchange(p.conns[first:], time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func (p *plain) Run(d time.Duration) (stats.Sample, error) {
	start := time.Now()
	waited, err := p.exchange(p.conns, start.Add(d))
	if err != nil {
		return nil, err
	}
	elapsed := time.Since(start)
	return summarize(p.times, elapsed, elapsed-waited), nil
}

// exchange keeps conns busy until the end, and returns how long it found nothing to do.
func (p *plain) exchange(conns []*conn, end time.Time) (waited time.Duration, err error) {
	p.times = p.times[:0]
	for _, c := range conns {
		p.request(c, time.Now())
		if err := p.send(); err != nil {
			return 0, err
		}
	}
	for p.inFlight > 0 {
		idle, err := p.await()
		if err != nil {
			return 0, err
		}
		waited += idle
		p.collect()
		if err := p.receive(end); err != nil {
			return 0, err
		}
		if err := p.send(); err != nil {
			return 0, err
		}
	}
	return waited, nil
}

// await polls until there are events, and returns how long it did so in vain.
func (p *plain) await() (idle time.Duration, err error) {
	for start := time.Now(); idle < patience; idle = time.Since(start) {
		if found, err := p.poller.Poll(); found || err != nil {
			return idle, err
		}
	}
	return 0, fmt.Errorf("%d requests had no reply for %v", p.inFlight, patience)
}

func (p *plain) collect() {
	for p.readers = p.readers[:0]; len(p.readers) < cap(p.readers); {
		c, ready, ok := p.poller.Next()
		if !ok {
			return
		}
		if ready&netpoll.Readable != 0 {
			p.readers = append(p.readers, c)
		}
		if ready&netpoll.Writable != 0 && len(c.unsent) > 0 {
			p.writers = append(p.writers, c)
		}
	}
}

func (p *plain) request(c *conn, now time.Time) {
	p.sent++
	p.inFlight++
	c.unsent, c.started = p.messages.at(p.sent), now
	c.due = c.unsent
	p.writers = append(p.writers, c)
}

func (p *plain) receive(end time.Time) (err error) {
	size := p.messages.size()
	p.transfers = p.transfers[:0]
	for i, c := range p.readers {
		p.transfers = append(p.transfers, netpoll.Transfer{FD: c.fd, Data: p.input[i*size:][:size]})
	}
	p.poller.Transfer(p.transfers)
	now := time.Now()
	for i, c := range p.readers {
		t := &p.transfers[i]
		if errors.Is(t.Err, netpoll.ErrAgain) {
			continue
		}
		if t.Err != nil {
			return fmt.Errorf("receive: %w", t.Err)
		}
		if c.due, err = verify(c.due, t.Data[:t.N]); err != nil {
			return err
		}
		if len(c.due) == 0 {
			p.inFlight--
			p.times = append(p.times, now.Sub(c.started))
			if now.Before(end) {
				p.request(c, now)
			}
		}
	}
	return nil
}

func (p *plain) send() error {
	p.transfers = p.transfers[:0]
	for _, c := range p.writers {
		p.transfers = append(p.transfers, netpoll.Transfer{FD: c.fd, Send: true, Data: c.unsent})
	}
	p.poller.Transfer(p.transfers)
	for i, c := range p.writers {
		t := &p.transfers[i]
		if t.Err != nil && !errors.Is(t.Err, netpoll.ErrAgain) {
			return fmt.Errorf("send: %w", t.Err)
		}
		c.unsent = c.unsent[t.N:]
		if blocked := len(c.unsent) > 0; blocked != c.blocked {
			interest := netpoll.Readable
			if c.blocked = blocked; blocked {
				interest |= netpoll.Writable
			}
			if err := p.poller.Set(c.token, interest); err != nil {
				return err
			}
		}
	}
	p.writers = p.writers[:0]
	return nil
}

func (p *plain) Close() error {
	err := p.poller.Close()
	for _, c := range p.conns {
		err = errors.Join(err, c.fd.Reset())
	}
	return err
}
