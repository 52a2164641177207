//go:build linux

package push

import (
	"io"
	"net"
	"time"

	"github.com/eddy/eddy/bench/internal/stats"
)

// A Load makes one request at a time, and reads all that it brings on every connection.
type Load struct {
	Address string
	Request byte

	conns []net.Conn
}

// Connect adds n connections.
func (l *Load) Connect(n int) error {
	for range n {
		c, err := net.Dial("tcp", l.Address)
		if err != nil {
			return err
		}
		l.conns = append(l.conns, c)
		if _, err := io.ReadFull(c, make([]byte, len(greeting))); err != nil {
			return err
		}
	}
	return nil
}

// Run makes requests for about d. It counts each message on each connection, or each MiB of the file.
func (l *Load) Run(d time.Duration) (stats.Sample, error) {
	buffer, reads, each := make([]byte, int(l.Request)*MessageSize), 1, int(l.Request)
	if l.Request == FileRequest {
		buffer, reads, each = make([]byte, 1<<20), FileSize>>20, 1
	}
	start, count := time.Now(), 0
	for count == 0 || time.Since(start) < d {
		if _, err := l.conns[0].Write([]byte{l.Request}); err != nil {
			return nil, err
		}
		for _, c := range l.conns {
			for range reads {
				if _, err := io.ReadFull(c, buffer); err != nil {
					return nil, err
				}
				count += each
			}
		}
	}
	return stats.Sample{"requests": float64(count), "elapsed": float64(time.Since(start))}, nil
}
