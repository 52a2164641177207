package secure

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/eddy/eddy/internal/core/pool"
	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/trap"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// A handshake is a coroutine that runs off the loop, in bursts: each lasts until it needs input that has not come.
// During a burst the wire is the coroutine's; between bursts it is the loop's, which moves the bytes.
type handshake struct {
	// Fixed at construction.
	stream *Stream
	host   seam.Host
	client bool
	slot   slot
	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	bursting  bool
	abandoned bool

	// These go with the wire. The coroutine is never resumed or stopped on the loop, whose thread is locked.
	resume func() (struct{}, bool) // nil until the first burst
	stop   func()
	over   bool
	err    error
}

func newHandshake(s *Stream, cfg Config) *handshake {
	h := &handshake{stream: s, host: cfg.Host, client: cfg.Client}
	h.slot.init(cfg.Limiter, func() { s.sink.Notify(netpoll.Writable) })
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h
}

// advance returns nil once the handshake has succeeded and its last bytes are sent.
func (h *handshake) advance() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bursting {
		return netpoll.ErrAgain
	}
	w := &h.stream.wire
	var want netpoll.Events
	switch err := w.flush(); {
	case errors.Is(err, netpoll.ErrAgain): // after a failure too, or the alert that explains it would be lost
		want = netpoll.Writable
	case h.err != nil || err != nil:
		return cmp.Or(h.err, err)
	case h.over:
		return nil
	default:
		switch err := h.gather(); {
		case errors.Is(err, netpoll.ErrAgain):
			want = netpoll.Readable
		case err != nil:
			return err
		case h.slot.take():
			h.bursting = true
			h.host.Go(h.ctx, h.burst)
		}
	}
	return cmp.Or(w.inner.Want(want), netpoll.ErrAgain)
}

const (
	headerSize      = 5
	handshakeRecord = 22
	maxRecord       = 16<<10 + 2048
)

var readBuffers pool.Of[[headerSize + maxRecord]byte]

// gather reads until there is something for a burst to do.
func (h *handshake) gather() error {
	w := &h.stream.wire
	for !h.hasWork(w.in.Bytes()) {
		p := readBuffers.Get()
		n, err := w.inner.Read(p[:])
		w.in.Append(p[:n])
		readBuffers.Put(p)
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasWork makes a server wait for a whole first record, or for plain nonsense, so that a client which is silent or
// slow takes no goroutine and nobody's slot.
func (h *handshake) hasWork(in []byte) bool {
	switch {
	case h.resume != nil:
		return len(in) > 0
	case h.client:
		return true
	case len(in) < headerSize:
		return false
	}
	size := int(binary.BigEndian.Uint16(in[3:]))
	return in[0] != handshakeRecord || size > maxRecord || len(in) >= headerSize+size
}

func (h *handshake) burst(func()) {
	defer h.endBurst()
	if h.resume == nil {
		h.resume, h.stop = iter.Pull(h.run)
	}
	h.resume()
}

func (h *handshake) run(yield func(struct{}) bool) {
	defer func() { h.over = true }()
	h.stream.wire.await = func() bool { return yield(struct{}{}) }
	// The user's callbacks in the tls.Config run here.
	trap.Run(func() { h.err = h.stream.tls.HandshakeContext(h.ctx) }, func(fault *promise.PanicError) { h.err = fault })
}

func (h *handshake) endBurst() {
	h.mu.Lock()
	abandoned, over := h.abandoned, h.over
	h.bursting = false
	sink := h.stream.sink
	h.mu.Unlock()
	if abandoned {
		h.stop()
	}
	if abandoned || over {
		h.cancel()
		h.slot.give()
	}
	sink.Notify(netpoll.Writable)
}

// abandon ends the handshake, wherever it is.
func (h *handshake) abandon() {
	h.cancel()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.abandoned = true
	switch {
	case h.bursting:
	case h.resume == nil || h.over:
		h.slot.give()
	default:
		h.bursting = true
		h.host.Go(h.ctx, func(func()) { h.endBurst() })
	}
}
