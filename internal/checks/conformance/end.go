package conformance

import (
	"fmt"
	"slices"
	"sync"

	"github.com/eddy/eddy/loop"
)

// An End is one end of a connection. It records the callbacks, and holds them to the rules that apply to all.
type End struct {
	// Script is what the end does. A nil OnData consumes everything; the other callbacks keep their defaults.
	Script loop.Handler
	Config loop.ConnConfig

	mu       sync.Mutex
	conn     *loop.Conn
	events   []string // every callback but OnData
	consumed []byte
	left     int // bytes that OnData last left unconsumed
	cause    error
	inside   bool
	breaches []string
}

// Handler returns the handler for the end's one connection.
func (e *End) Handler() *loop.Handler {
	s := e.Script
	simple := func(name string, fn func(*loop.Conn)) func(*loop.Conn) {
		return func(c *loop.Conn) {
			defer e.enter(c, name)()
			if fn != nil {
				fn(c)
			}
		}
	}
	h := &loop.Handler{OnOpen: simple("open", s.OnOpen), OnShutdown: simple("shutdown", s.OnShutdown)}
	if s.OnEOF != nil {
		h.OnEOF = simple("eof", s.OnEOF)
	}
	if s.OnIdle != nil {
		h.OnIdle = simple("idle", s.OnIdle)
	}
	if s.OnReadIdle != nil {
		h.OnReadIdle = simple("read idle", s.OnReadIdle)
	}
	if s.OnWriteIdle != nil {
		h.OnWriteIdle = simple("write idle", s.OnWriteIdle)
	}
	h.OnData = func(c *loop.Conn, in []byte) int {
		defer e.enter(c, "data")()
		n := len(in)
		if s.OnData != nil {
			n = s.OnData(c, in)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if slices.Contains(e.events, "eof") && len(in) != e.left {
			e.breaches = append(e.breaches, fmt.Sprintf("%d bytes came after eof, and %d were left before it", len(in), e.left))
		}
		e.consumed, e.left = append(e.consumed, in[:min(max(n, 0), len(in))]...), len(in)-n
		return n
	}
	h.OnWritable = func(c *loop.Conn, writable bool) {
		defer e.enter(c, map[bool]string{true: "writable", false: "unwritable"}[writable])()
		if s.OnWritable != nil {
			s.OnWritable(c, writable)
		}
	}
	h.OnClose = func(c *loop.Conn, err error) {
		defer e.enter(c, "close")()
		e.mu.Lock()
		e.cause = err
		e.mu.Unlock()
		if s.OnClose != nil {
			s.OnClose(c, err)
		}
	}
	return h
}

// Guarantees C2, E1.
func (e *End) enter(c *loop.Conn, event string) (leave func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	breach := func(broken bool, how string) {
		if broken {
			e.breaches = append(e.breaches, fmt.Sprintf("%s came %s, following %v", event, how, e.events))
		}
	}
	breach(!c.Loop().InLoop(), "off the loop")
	breach(e.inside, "inside another callback")
	breach((event == "open") != (e.conn == nil), "out of turn with open")
	breach(slices.Contains(e.events, "close"), "after close")
	breach(slices.Contains(e.events, "eof") && event == "eof", "after eof")
	e.conn, e.inside = c, true
	if event != "data" {
		e.events = append(e.events, event)
	}
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.inside = false
	}
}

func locked[T any](e *End, get func() T) T {
	e.mu.Lock()
	defer e.mu.Unlock()
	return get()
}

// Conn returns the connection, or nil before OnOpen.
func (e *End) Conn() *loop.Conn { return locked(e, func() *loop.Conn { return e.conn }) }

// Events returns the callbacks so far but OnData: open, eof, writable, unwritable, idle, read idle, write idle,
// shutdown and close.
func (e *End) Events() []string { return locked(e, func() []string { return slices.Clone(e.events) }) }

// Data returns what has been consumed so far.
func (e *End) Data() string { return locked(e, func() string { return string(e.consumed) }) }

// Len returns the length of Data.
func (e *End) Len() int { return locked(e, func() int { return len(e.consumed) }) }

// Count returns how often event is among Events.
func (e *End) Count(event string) int {
	return len(slices.DeleteFunc(e.Events(), func(s string) bool { return s != event }))
}

// Echo is an OnData that sends back what it is given.
func Echo(c *loop.Conn, in []byte) int {
	_, _ = c.Write(in) // a refusal shows as missing bytes
	return len(in)
}

// Ignore is a callback that only overrides the default.
func Ignore(*loop.Conn) {}

// Echoing returns an End that echoes.
func Echoing() *End { return &End{Script: loop.Handler{OnData: Echo}} }

// Deaf returns an End that reads nothing until ResumeRead, and has small socket buffers.
func Deaf() *End {
	return &End{Script: loop.Handler{OnOpen: (*loop.Conn).PauseRead}, Config: Narrow(loop.ConnConfig{})}
}

// Narrow returns cfg with the socket buffers that [World.Buffering] assumes.
func Narrow(cfg loop.ConnConfig) loop.ConnConfig {
	cfg.Socket.ReadBuffer, cfg.Socket.WriteBuffer = 16<<10, 16<<10
	return cfg
}
