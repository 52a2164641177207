//go:build linux

// Package push has servers that send far more than they are sent, and their load. Each byte from a client is a request.
package push

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"sync"

	"github.com/eddy/eddy/bench/internal/servers"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// The peers of a broadcast have a channel and two goroutines for each connection. The second kind gathers the messages
// that are waiting into one write.
const (
	Channels  = "channel each"
	Gathering = "channel each, gathering"
)

// A request asks for a broadcast of as many messages as its value says, or with the value FileRequest for the file.
const (
	MessageSize = 128
	FileRequest = 0
	FileSize    = 32 << 20
)

// Serve returns only if it cannot serve.
func Serve(subject, address string) error {
	f, err := os.CreateTemp("", "push")
	if err != nil {
		return err
	}
	if _, err := f.Write(make([]byte, FileSize)); err != nil {
		return err
	}
	if err := os.Remove(f.Name()); err != nil {
		return err
	}
	switch subject {
	case servers.Epoll:
		return serveEddy(address, netpoll.Epoll, f)
	case servers.IOUring:
		return serveEddy(address, netpoll.IOUring, f)
	case servers.Net, Channels, Gathering:
		return (&hub{file: f, gathers: subject == Gathering, members: map[chan []byte]bool{}}).serve(address)
	}
	return fmt.Errorf("no server %q", subject)
}

// greeting tells a client that it is a member.
var greeting = []byte{1}

func serveEddy(address string, backend netpoll.Backend, f *os.File) error {
	l, err := loop.New(loop.Config{Backend: backend})
	if err != nil {
		return err
	}
	everyone, err := loop.NewBroadcast(loop.BroadcastConfig{})
	if err != nil {
		return err
	}
	message := make([]byte, MessageSize)
	_, err = l.Listen("tcp", address, &loop.Handler{
		OnOpen: func(c *loop.Conn) { // The load reports what goes wrong.
			_ = everyone.Add(c)
			_, _ = c.Write(greeting)
		},
		OnData: func(c *loop.Conn, in []byte) int {
			if in[0] == FileRequest {
				c.SendFile(f, 0, FileSize)
			}
			for range in[0] {
				everyone.Send(message)
			}
			return 1
		},
	}, loop.ConnConfig{})
	if err != nil {
		return err
	}
	select {}
}

type hub struct {
	file    *os.File
	gathers bool

	mu      sync.Mutex
	members map[chan []byte]bool
}

func (h *hub) serve(address string) error {
	ln, err := net.Listen("tcp", address)
	for err == nil {
		var c net.Conn
		if c, err = ln.Accept(); err == nil {
			go h.read(c)
		}
	}
	return err
}

func (h *hub) locked(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

func (h *hub) read(c net.Conn) {
	out := make(chan []byte, 64)
	defer close(out)
	h.locked(func() { h.members[out] = true })
	defer h.locked(func() { delete(h.members, out) })
	out <- greeting
	go h.write(c, out)
	for request := []byte{0}; ; {
		if _, err := c.Read(request); err != nil {
			return
		}
		if request[0] == FileRequest {
			h.sendFile(c)
		}
		for range request[0] {
			message := make([]byte, MessageSize)
			h.locked(func() {
				for member := range h.members {
					member <- message
				}
			})
		}
	}
}

func (h *hub) sendFile(c net.Conn) {
	_, err := h.file.Seek(0, io.SeekStart)
	if err == nil {
		_, err = io.Copy(c, h.file)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (h *hub) write(c net.Conn, out chan []byte) {
	defer c.Close()
	var gathered []byte
	for message := range out {
		if h.gathers && len(out) > 0 {
			for gathered = append(gathered[:0], message...); len(out) > 0; {
				gathered = append(gathered, <-out...)
			}
			message = gathered
		}
		_, _ = c.Write(message) // The load reports what goes wrong.
	}
}
