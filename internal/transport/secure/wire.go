package secure

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/eddy/eddy/internal/core/pool"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/internal/transport/buffer"
	"github.com/eddy/eddy/netpoll"
)

// maxUnsent bounds the ciphertext that waits for the inner stream. Writes never get near it; a peer that keeps
// asking for key updates and never reads the answers would.
const maxUnsent = 1 << 20

// maxOverhead is how much more ciphertext one Read of a stream may take than it yields plaintext, before it takes no
// more. Key updates, tickets, alerts, padding and tiny records are all overhead. So is a record that is not whole yet,
// and the limit is above the largest, so that it does not cut a bulk transfer's reads short.
const maxOverhead = 32 << 10

// A wire is the net.Conn that crypto/tls sees. Its writes never block, and its reads time out where they would.
type wire struct {
	inner transport.Stream
	in    buffer.Input
	out   buffer.Output

	record recordPlace // in what crypto/tls has been given

	await func() bool // during the handshake: waits for more of in, and reports whether to go on

	overhead  int  // ciphertext less plaintext, in the stream's current Read
	throttled bool // that Read has met maxOverhead, and there may be more input
	satisfied bool // the reader has some plaintext already, and so will be called again
	drained   bool // the last read of inner did not fill its buffer
	starved   bool // the last Read timed out
	ended     bool // inner has returned io.EOF
}

func (w *wire) Read(p []byte) (int, error) {
	for w.await != nil && len(w.in.Bytes()) == 0 {
		if !w.await() {
			return 0, net.ErrClosed
		}
	}
	if w.await == nil && w.overhead >= maxOverhead {
		w.throttled, w.starved = true, true
		return 0, os.ErrDeadlineExceeded
	}
	if n := copy(p, w.in.Bytes()); n > 0 {
		w.overhead += n
		w.in.Consume(n)
		w.record.pass(p[:n])
		return n, nil
	}
	n, err := 0, netpoll.ErrAgain
	if !w.satisfied || !w.drained { // otherwise the call would almost surely find nothing
		n, err = w.inner.Read(p)
	}
	w.overhead += n
	w.record.pass(p[:n])
	w.drained, w.starved, w.ended = n < len(p), errors.Is(err, netpoll.ErrAgain), errors.Is(err, io.EOF)
	if w.starved {
		return 0, os.ErrDeadlineExceeded
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	if w.out.Len()+len(p) > maxUnsent {
		return 0, fmt.Errorf("tls: more than %d bytes of records are unsent", maxUnsent)
	}
	w.out.Copy(p)
	return len(p), nil
}

// flush returns nil once the inner stream has taken everything.
func (w *wire) flush() error {
	if w.out.Len() == 0 {
		return nil
	}
	vectors := flushVectors.Get()
	defer flushVectors.Put(vectors)
	defer clear(vectors[:])
	for w.out.Len() > 0 {
		n, err := w.inner.Write(w.out.Peek(vectors[:0]))
		if err != nil {
			return err
		}
		w.out.Consume(n)
	}
	return nil
}

var flushVectors pool.Of[[8][]byte]

func (w *wire) LocalAddr() net.Addr  { return w.inner.LocalAddr() }
func (w *wire) RemoteAddr() net.Addr { return w.inner.RemoteAddr() }

// The channel keeps the time, and closes the inner stream.
func (*wire) Close() error                     { return nil }
func (*wire) SetDeadline(time.Time) error      { return nil }
func (*wire) SetReadDeadline(time.Time) error  { return nil }
func (*wire) SetWriteDeadline(time.Time) error { return nil }

// A recordPlace follows the boundaries of records, which crypto/tls does not tell.
type recordPlace struct {
	header uint8  // bytes of it that have passed
	body   uint16 // bytes of it that are to come, once the header has passed
}

func (r *recordPlace) pass(p []byte) {
	for len(p) > 0 {
		n := 1
		if r.header < headerSize {
			r.header, r.body = r.header+1, r.body<<8|uint16(p[0]) // the header ends with the length
		} else {
			n = min(len(p), int(r.body))
			r.body -= uint16(n)
		}
		if r.header == headerSize && r.body == 0 {
			r.header = 0
		}
		p = p[n:]
	}
}
