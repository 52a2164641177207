// Package kept has callbacks that keep their input, and callbacks that copy it or are done with it.
package kept

import (
	"bufio"
	"bytes"
	"context"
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

func (s *session) onLine(_ *loop.Conn, line []byte) {
	if bytes.Equal(s.previous, line) {
		return
	}
	s.previous = line                                    // want `^line is valid only until the callback returns, but is stored in s.previous; copy it first, with bytes.Clone\(line\)`
	s.history = append(s.history, bytes.TrimSpace(line)) // want `stored in s.history`
	key, value, _ := bytes.Cut(line, []byte("="))
	s.values[string(key)] = value // want `stored in s.values\[string\(key\)\]`
	s.rename(firstWord(line))     // want `stored in s.name \(kept.go:\d+, through session.rename\)`
}

func (s *session) rename(name []byte) { s.name = name }

func firstWord(line []byte) []byte { return bytes.Fields(line)[0] }

func stores(s *session) []byte {
	var last []byte
	loop.Lines(80, s.onLine)
	loop.Lines(80, func(c *loop.Conn, line []byte) {
		own := sessions.Get(c)
		own.key = line[1:] // want `stored in own.key`
	})
	_ = loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		rest := in
		rest = rest[1:]
		last = rest // want `in is valid only .* stored in last`
		return len(in)
	}}
	return last
}

func handsOver(ctx context.Context, e *executor.Executor, a *executor.Actor[int], ch chan message, p *promise.Promise[[]byte]) {
	loop.Frames(loop.LengthField{}, 80, func(c *loop.Conn, header, body []byte) {
		ch <- message{body: body}                                                        // want `body is valid .* sent on a channel`
		go c.Write(header)                                                               // want `header is valid .* used by a goroutine`
		go func() { c.Write(body) }()                                                    // want `used by a goroutine`
		e.Execute(func() { c.Write(body) })                                              // want `given to executor.Executor.Execute`
		executor.Go(ctx, e, func(context.Context) (int, error) { return c.Write(body) }) // want `given to executor.Go`
		for word := range bytes.FieldsSeq(body) {
			a.Tell(func(*int) { c.Write(word) }) // want `given to executor.Actor.Tell`
		}
		later(e, func() { c.Write(body) }) // want `through later`
	})
	_ = loop.PacketHandler{OnPacket: func(_ *loop.PacketConn, packet []byte, _ netip.AddrPort) {
		p.Resolve(packet) // want `given to promise.Promise.Resolve`
	}}
}

func later(e *executor.Executor, task func()) { e.Schedule(time.Second, task) }

func copies(e *executor.Executor, ch chan []byte, messages chan message, lists chan [][]byte) (kept []byte, text string) {
	loop.Lines(80, func(c *loop.Conn, line []byte) {
		c.Write(line)
		c.WriteShared(line)
		text = string(line)
		kept = append(kept, line...)
		copy(kept, line)
		ch <- bytes.Clone(line)
		ch <- append(line[:0:0], line...)
		ch <- bytes.ToUpper(line)
		first := line[0]
		e.Execute(func() { println(first, len(line)) })
		func() { c.Write(line) }()
		slices.ContainsFunc(kept, func(b byte) bool { return b == line[0] })

		m := message{body: line}
		m.body = bytes.Clone(m.body)
		messages <- m
		sized := message{size: 1, body: line}
		e.Execute(func() { println(sized.size) })
		words := bytes.Fields(line)
		for i := range words {
			words[i] = bytes.Clone(words[i])
		}
		lists <- words
	})
	loop.Lines(80, func(_ *loop.Conn, line []byte) {
		line = bytes.Clone(line)
		ch <- line
	})
	return kept, text
}

type parser struct {
	input, current, unread []byte
	args                   [][]byte
}

func (p *parser) Input() string      { return string(p.input) + string(p.current) }
func (p *parser) start(input []byte) { p.input = input }

func scratch(p *parser) {
	loop.Lines(80, func(c *loop.Conn, line []byte) {
		p.args = p.args[:0]
		p.args = append(p.args, line)
		p.unread = line
	})
	loop.Lines(80, func(c *loop.Conn, line []byte) {
		p.current = line
		defer func() { p.current = nil }()
	})
	loop.Lines(80, func(c *loop.Conn, line []byte) {
		p.start(line)
		c.WriteString(p.Input())
	})
	loop.Lines(80, func(c *loop.Conn, line []byte) {
		var own parser
		own.start(line)
		duplicate := *p
		duplicate.input = line
	})
}

type feeder struct{ pending []byte }

func (f *feeder) Read(p []byte) (int, error) { return copy(p, f.pending), nil }

func decodes(f *feeder) {
	standard := bufio.NewReader(f)
	loop.Lines(80, func(_ *loop.Conn, line []byte) {
		f.pending = line
		standard.ReadByte()
	})
}
