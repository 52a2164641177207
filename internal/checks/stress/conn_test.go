package stress

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// An end is one end of a connection. Each sends the same endless pattern, after four bytes in which the dialing end
// says which it is.
type end struct {
	round *round
	conn  *loop.Conn
	busy  atomic.Bool // in a callback

	mu      sync.Mutex // keeps the pattern in the order of the writes
	written int64
	peer    *end

	// Its loop's.
	rng           *rand.Rand
	received      int64
	left          int // what OnData last refused to consume
	opens, closes int
	eofs          int
	stopped       bool // OnWritable last said false
	closeErr      error
	named         bool
	slow          bool // it reads more slowly than a kernel's buffer fills
	cutInShutdown bool // eddy gave up on it after OnShutdown
	warnedOn      *loop.Loop
}

const period = 251

var (
	pattern = func() []byte {
		p := make([]byte, 200<<10)
		for i := range p {
			p[i] = byte(i % period)
		}
		return p
	}()
	endOf loop.Key[*end]
)

func (r *round) dial(l *loop.Loop, rng *rand.Rand) {
	follow(r, l.Dial(context.Background(), r.plain.network, r.plain.address, r.handler(rand.New(rand.NewPCG(rng.Uint64(), 0))), r.client))
}

// handler is for one dialed connection, which decides with rng, or if that is nil for all accepted ones.
func (r *round) handler(rng *rand.Rand) *loop.Handler {
	return &loop.Handler{
		OnOpen: func(c *loop.Conn) { r.open(c, rng) },
		OnData: func(c *loop.Conn, in []byte) (n int) {
			within(c, func(e *end) { n = e.onData(in) })
			return n
		},
		OnEOF: func(c *loop.Conn) {
			within(c, func(e *end) {
				if e.eofs++; e.rng.IntN(2) == 0 {
					_ = c.CloseWrite()
				}
			})
		},
		OnWritable: func(c *loop.Conn, writable bool) {
			within(c, func(e *end) {
				assert.Equal(r.t, e.stopped, writable, "OnWritable alternates")
				e.stopped = !writable
			})
		},
		OnShutdown: func(c *loop.Conn) {
			within(c, func(e *end) {
				e.warnedOn = c.Loop()
				e.write(e.rng)
			})
		},
		OnClose: func(c *loop.Conn, err error) {
			within(c, func(e *end) {
				e.closes, e.closeErr = e.closes+1, err
				e.cutInShutdown = errors.Is(err, executor.ErrShutdown) || e.warnedOn == c.Loop() && errors.Is(err, os.ErrDeadlineExceeded)
			})
		},
	}
}

func (r *round) open(c *loop.Conn, rng *rand.Rand) {
	assert.Nil(r.t, endOf.Get(c), "OnOpen comes once")
	e := &end{round: r, conn: c, rng: rng, named: rng != nil}
	endOf.Set(c, e)
	r.mu.Lock()
	id := len(r.ends)
	if e.named {
		_, _ = c.Write([]byte{byte(id), byte(id >> 8), byte(id >> 16), byte(id >> 24)})
	} else {
		e.rng = rand.New(rand.NewPCG(r.seed, uint64(id)))
	}
	e.slow = e.rng.IntN(4) == 0
	r.ends = append(r.ends, e)
	r.mu.Unlock()
	follow(r, c.Closed())
	r.enter("connections", e.check)
	within(c, func(e *end) { e.opens++ })
}

// within runs the body of a callback, and checks what holds for all of them.
func within(c *loop.Conn, body func(*end)) {
	e := endOf.Get(c)
	r := e.round
	r.on(c.Loop())
	assert.False(r.t, e.busy.Swap(true), "callbacks nest or overlap")
	defer e.busy.Store(false)
	assert.Zero(r.t, e.closes, "a callback follows OnClose")
	body(e)
	r.misbehave(e.rng.IntN(400))
}

func (e *end) onData(in []byte) int {
	r := e.round
	if e.eofs > 0 { // A failed write can leave part of a name, which ResumeRead and MoveTo offer again.
		assert.Len(r.t, in, e.left, "new bytes follow OnEOF")
	}
	e.left = 0
	if !e.named {
		if len(in) < 4 {
			e.left = len(in)
			return 0
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		e.named, e.peer = true, r.ends[int(in[0])|int(in[1])<<8|int(in[2])<<16|int(in[3])<<24]
		e.peer.peer = e
		return 4
	}
	n := min(len(in), 100<<10)
	if e.rng.IntN(4) == 0 {
		n = 1 + e.rng.IntN(n)
	}
	assert.True(r.t, string(in[:n]) == string(pattern[e.received%period:][:n]), "bytes are out of order after %d", e.received) //nolint:testifylint // Equal would print them all
	e.received += int64(n)
	if e.slow {
		e.conn.PauseRead()
		_, _ = e.conn.Loop().Schedule(time.Millisecond, e.conn.ResumeRead) // refused only when the loop is closed
	}
	if e.rng.IntN(8) == 0 {
		e.act(r.loops.At(e.rng.IntN(r.loops.Len())), e.rng)
	}
	return n
}

func (e *end) act(l *loop.Loop, rng *rand.Rand) {
	c := e.conn
	switch n := rng.IntN(100); {
	case n < 65:
		e.write(rng)
	case n < 70:
		follow(e.round, c.Flush())
	case n < 74:
		c.PauseRead()
	case n < 86:
		c.ResumeRead()
	case n < 94:
		follow(e.round, c.MoveTo(l))
	case n < 97:
		_ = c.CloseWrite()
	case n < 99:
		_ = c.Close()
	default:
		c.Abort(nil)
	}
}

func (e *end) write(rng *rand.Rand) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := pattern[e.written%period:][:rng.IntN(pick(rng, 16, 1<<10, 1<<10, 16<<10, 150<<10))]
	n, _ := pick(rng, e.conn.Write, e.conn.WriteShared)(p) // a refusal is whole, and so leaves the pattern intact
	e.written += int64(n)
}

func (e *end) check() error {
	_, err := e.conn.Closed().Result()
	errs := []error{
		expect(e.opens == 1 && e.closes == 1 && e.eofs <= 1, "%d opens, %d closes, %d EOFs", e.opens, e.closes, e.eofs),
		expect(errors.Is(err, e.closeErr), "Closed has %v, and OnClose had %v", err, e.closeErr),
	}
	if p := e.peer; p != nil {
		// Only a reset tells a peer that it has a part. A Unix socket has none, and a failing call may prevent it.
		whole := e.eofs == 1 && (p.closeErr == nil || e.round.plain.network != "unix" && !e.round.faulty)
		errs = append(errs, expect(e.received == p.written || !whole && e.received < p.written, "received %d of %d bytes", e.received, p.written))
	}
	return errors.Join(errs...)
}
