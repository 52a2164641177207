//go:build linux

package load

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

// secure has a goroutine for each connection, and so costs about as much as a server on package net.
type secure struct {
	address  string
	messages messages
	conns    []*tls.Conn
}

// Secure returns a generator that sends messages of the given size over TLS. It accepts any certificate.
func Secure(address string, size int) Generator {
	return &secure{address: address, messages: newMessages(size)}
}

func (s *secure) Connect(n int) error {
	for range n {
		c, err := tls.DialWithDialer(&net.Dialer{Timeout: patience}, "tcp", s.address, &tls.Config{InsecureSkipVerify: true})
		if err != nil {
			return err
		}
		s.conns = append(s.conns, c)
		if _, err := s.exchange(len(s.conns)-1, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func (s *secure) Run(d time.Duration) (stats.Sample, error) {
	times, errs := make([][]time.Duration, len(s.conns)), make([]error, len(s.conns))
	cpu, start := child.OwnCPU(), time.Now()
	var clients sync.WaitGroup
	for i := range s.conns {
		clients.Go(func() { times[i], errs[i] = s.exchange(i, start.Add(d)) })
	}
	clients.Wait()
	elapsed, cpu := time.Since(start), child.OwnCPU()-cpu
	return summarize(slices.Concat(times...), elapsed, cpu), cmp.Or(errs...)
}

func (s *secure) exchange(i int, end time.Time) (times []time.Duration, err error) {
	c, reply := s.conns[i], make([]byte, s.messages.size())
	if err := c.SetDeadline(end.Add(patience)); err != nil {
		return nil, err
	}
	for now := time.Now(); len(times) == 0 || now.Before(end); i += len(s.conns) {
		request, started := s.messages.at(i), now
		if _, err := c.Write(request); err != nil {
			return nil, err
		}
		if _, err := io.ReadFull(c, reply); err != nil {
			return nil, err
		}
		if _, err := verify(request, reply); err != nil {
			return nil, err
		}
		now = time.Now()
		times = append(times, now.Sub(started))
	}
	return times, nil
}

func (s *secure) Close() (err error) {
	for _, c := range s.conns {
		if tcp, ok := c.NetConn().(*net.TCPConn); ok {
			err = errors.Join(err, tcp.SetLinger(0), tcp.Close())
		}
	}
	return err
}
