// Package kept has callbacks that keep their input, and callbacks that copy it, are done with it or own it.
package kept

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

type message struct {
	size int
	body []byte
}

type session struct {
	name, previous, key []byte
	history             [][]byte
	values              map[string][]byte
}

var sessions loop.Key[*session]

func (s *session) Name() string { return string(s.name) + string(s.key) }

func (s *session) onData(_ *loop.Conn, in []byte) int {
	if bytes.Equal(s.previous, in) {
		return 0
	}
	s.previous = in                                    // want `^in is valid only until the callback returns, but is stored in s.previous; copy it first, with bytes.Clone\(in\)`
	s.history = append(s.history, bytes.TrimSpace(in)) // want `stored in s.history`
	key, value, _ := bytes.Cut(in, []byte("="))
	s.values[string(key)] = value // want `stored in s.values\[string\(key\)\]`
	s.rename(firstWord(in))       // want `stored in s.name \(kept.go:\d+, through session.rename\)`
	return len(in)
}

func (s *session) rename(name []byte) { s.name = name }

func firstWord(in []byte) []byte { return bytes.Fields(in)[0] }

func stores(s *session) []byte {
	var last []byte
	_ = loop.Handler{OnData: s.onData}
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		own := sessions.Get(c)
		own.key = in[1:] // want `stored in own.key`
		return len(in)
	}}
	_ = loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		rest := in
		rest = rest[1:]
		last = rest // want `in is valid only .* stored in last`
		return len(in)
	}}
	return last
}

func handsOver(ctx context.Context, e *executor.Executor, a *executor.Actor[int], ch chan message, p *promise.Promise[[]byte]) {
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		header, body := in[:4], in[4:]
		ch <- message{body: body}                                                        // want `in is valid .* sent on a channel`
		go c.Write(header)                                                               // want `in is valid .* used by a goroutine`
		go func() { c.Write(body) }()                                                    // want `used by a goroutine`
		e.Execute(func() { c.Write(body) })                                              // want `given to executor.Executor.Execute`
		executor.Go(ctx, e, func(context.Context) (int, error) { return c.Write(body) }) // want `given to executor.Go`
		for word := range bytes.FieldsSeq(body) {
			a.Tell(func(*int) { c.Write(word) }) // want `given to executor.Actor.Tell`
		}
		later(e, func() { c.Write(body) }) // want `through later`
		p.Resolve(body)                    // want `given to promise.Promise.Resolve`
		return len(in)
	}}
}

func later(e *executor.Executor, task func()) { e.Schedule(time.Second, task) }

func copies(e *executor.Executor, ch chan []byte, messages chan message, lists chan [][]byte) (kept []byte, text string) {
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		c.Write(in)
		c.WriteShared(in)
		text = string(in)
		kept = append(kept, in...)
		copy(kept, in)
		ch <- bytes.Clone(in)
		ch <- append(in[:0:0], in...)
		ch <- bytes.ToUpper(in)
		first := in[0]
		e.Execute(func() { println(first, len(in)) })
		func() { c.Write(in) }()
		slices.ContainsFunc(kept, func(b byte) bool { return b == in[0] })

		m := message{body: in}
		m.body = bytes.Clone(m.body)
		messages <- m
		sized := message{size: 1, body: in}
		e.Execute(func() { println(sized.size) })
		words := bytes.Fields(in)
		for i := range words {
			words[i] = bytes.Clone(words[i])
		}
		lists <- words
		return len(in)
	}}
	_ = loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		in = bytes.Clone(in)
		ch <- in
		return len(in)
	}}
	return kept, text
}

type parser struct {
	input, current, unread []byte
	args                   [][]byte
}

func (p *parser) Input() string      { return string(p.input) + string(p.current) }
func (p *parser) start(input []byte) { p.input = input }

func scratch(p *parser) {
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		p.args = p.args[:0]
		p.args = append(p.args, in)
		p.unread = in
		return len(in)
	}}
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		p.current = in
		defer func() { p.current = nil }()
		return len(in)
	}}
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		p.start(in)
		c.WriteString(p.Input())
		return len(in)
	}}
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		var own parser
		own.start(in)
		duplicate := *p
		duplicate.input = in
		return len(in)
	}}
}

type feeder struct{ pending []byte }

func (f *feeder) Read(p []byte) (int, error) { return copy(p, f.pending), nil }

func decodes(f *feeder) {
	standard := bufio.NewReader(f)
	_ = loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		f.pending = in
		standard.ReadByte()
		return len(in)
	}}
}

func owns(s *session, e *executor.Executor, ch chan []byte) {
	keep := func(c *loop.Conn, frame []byte) {
		s.name = frame
		ch <- frame
		e.Execute(func() { c.Write(frame) })
	}
	_ = loop.Handler{OnData: loop.Lines(80, keep)}
	_ = loop.Handler{OnData: loop.Delimited([]byte{0}, 80, keep)}
	_ = loop.Handler{OnData: loop.LengthPrefixed(2, binary.BigEndian, 80, keep)}
	_ = loop.Handler{OnData: loop.Frames(loop.LengthField{}, 80, func(_ *loop.Conn, header, body []byte) {
		s.key, s.name = header, body
	})}
	lines := loop.Lines(80, keep)
	_ = loop.Handler{OnData: func(c *loop.Conn, in []byte) int { return lines(c, in) }}
	_ = loop.PacketHandler{OnPacket: func(_ *loop.PacketConn, datagram []byte, _ netip.AddrPort) { ch <- datagram }}
}
