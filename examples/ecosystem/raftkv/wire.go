package main

import (
	"context"
	"encoding/binary"
	"errors"
	"net"

	"github.com/eddy/eddy/loop"
)

// A frame is a kind, a length and a body.
var framing = loop.LengthField{Offset: 1, Width: 4}

const (
	fromPeer   = 'p'
	fromClient = 'c'

	maxValue = 1 << 20
	maxFrame = 16 * maxValue
)

func frame(kind byte, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...)
}

// A peer is the way to another node. Raft sends again what is lost, so a peer drops what it cannot deliver.
type peer struct {
	loop   *loop.Loop
	addr   string
	conn   *loop.Conn // or nil
	unsent [][]byte   // wait for the dial that is under way
}

const maxUnsent = 16

func (p *peer) send(frame []byte) {
	if p.conn != nil {
		if _, err := p.conn.Write(frame); !errors.Is(err, net.ErrClosed) {
			return
		}
		p.conn = nil
	}
	if len(p.unsent) == maxUnsent {
		return
	}
	if p.unsent = append(p.unsent, frame); len(p.unsent) > 1 {
		return
	}
	p.loop.Dial(context.Background(), "tcp", p.addr, nil, loop.ConnConfig{ConnectTimeout: 4 * tick}).OnComplete(func(c *loop.Conn, err error) {
		if err == nil {
			p.conn = c
			_, _ = c.WriteBuffers(p.unsent...)
		}
		p.unsent = nil
	})
}
