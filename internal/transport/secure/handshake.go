package secure

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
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
	cfg    Config
	slot   slot
	ctx    context.Context
	cancel context.CancelFunc
	forget func() // undoes seam.OnCrash

	begun bool // this end speaks first, or the peer has; only the loop uses it

	mu        sync.Mutex
	bursting  bool
	executing bool // the burst has begun, which in a simulation may be long after it was started
	abandoned bool

	// These go with the wire. The coroutine runs the user's callbacks, so the loop never resumes or stops it.
	coroutine *trap.Relay // nil until the first burst
	over      bool
	err       error
}

func newHandshake(s *Stream, cfg Config) *handshake {
	h := &handshake{stream: s, cfg: cfg, begun: cfg.Client || len(cfg.Received) > 0}
	h.slot = slot{limiter: cfg.Limiter, host: cfg.Host, patient: cfg.Dial != nil, wake: func() { s.sink.Notify(netpoll.Writable) }}
	values := context.Background()
	if cfg.Dial != nil {
		values = context.WithoutCancel(cfg.Dial) // its end closes the stream, and so cancels the handshake
	}
	h.ctx, h.cancel = context.WithCancel(values)
	h.forget = seam.OnCrash(cfg.Host, h.crashed)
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
			h.stream.crew.start(h.ctx, h.burst)
		}
	}
	if want != 0 && !h.over && h.slot.isEvicted() {
		return errEvicted
	}
	return cmp.Or(w.inner.Want(want), netpoll.ErrAgain)
}

var readBuffers pool.Of[[headerSize + maxRecord]byte]

// gather reads until there is something for a burst to do.
func (h *handshake) gather() error {
	w := &h.stream.wire
	for !h.hasWork(w.in.Bytes()) {
		p := readBuffers.Get()
		n, err := w.inner.Read(p[:])
		w.in.Append(p[:n])
		h.begun = h.begun || n > 0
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

// hasWork makes a server wait for a whole ClientHello, so that a client which stalls before that takes no goroutine
// and nobody's place.
func (h *handshake) hasWork(in []byte) bool {
	if h.coroutine != nil {
		return len(in) > 0
	}
	return h.cfg.Client || !helloIsPartial(in)
}

func (h *handshake) burst(func()) {
	h.mu.Lock()
	h.executing = true
	h.mu.Unlock()
	defer h.endBurst()
	if h.coroutine == nil {
		h.coroutine = trap.StartRelay(h.run)
	}
	h.coroutine.Resume()
}

func (h *handshake) run(suspend func() bool) {
	defer func() { h.over = true }()
	h.stream.wire.await = suspend
	trap.Run(func() { h.err = h.shake() }, func(fault *promise.PanicError) { h.err = fault })
}

// shake is where the user's callbacks in the tls.Config run.
func (h *handshake) shake() error {
	s, sh := h.stream, &shield{host: h.cfg.Host}
	if h.cfg.Client {
		s.tls = tls.Client(&s.wire, sh.client(h.cfg, &s.crew))
	} else {
		s.tls = tls.Server(&s.wire, sh.server(h.cfg.TLS))
	}
	err := s.tls.HandshakeContext(h.ctx)
	if err == nil {
		sh.raise()
	}
	return err
}

func (h *handshake) endBurst() {
	h.mu.Lock()
	ended := h.abandoned || h.over
	if !ended {
		h.slot.park() // before the loop can ask for the next turn
	}
	h.bursting, h.executing = false, false
	sink := h.stream.sink
	h.mu.Unlock()
	defer sink.Notify(netpoll.Writable)
	if ended {
		h.coroutine.Stop()
		h.release()
	}
}

func (h *handshake) release() {
	h.forget()
	h.cancel()
	h.slot.give()
}

// crashed ends the coroutine, since no further burst is going to.
func (h *handshake) crashed() {
	h.mu.Lock()
	h.abandoned = true
	suspended := !h.executing && h.coroutine != nil
	h.mu.Unlock()
	if suspended {
		h.coroutine.Stop()
	}
	h.cancel()
}

// abandon ends the handshake, wherever it is.
func (h *handshake) abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.abandoned = true
	switch {
	case h.bursting:
		h.cancel()
	case h.coroutine == nil || h.over:
		h.release()
	default: // to cancel first would have crypto/tls start a goroutine that nothing waits for
		h.bursting = true
		h.stream.crew.start(h.ctx, func(func()) { h.endBurst() })
	}
}
