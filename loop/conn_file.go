package loop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/transport/system"
	"github.com/eddy/eddy/promise"
)

const (
	// One system call sends as much as would take strideTime at the speed of the last, within these bounds. So a file in
	// memory needs few calls, and one on a slow disk takes a small share of each turn.
	leastStride, firstStride, largestStride = 256 << 10, 2 << 20, 16 << 20
	strideTime                              = 2 * time.Millisecond

	filePiece = 128 << 10 // is read at a time where there is no such call
)

// SendFile sends n bytes of f, from offset on, in order with the writes around it. The future succeeds when the kernel
// has taken them, and cannot be canceled. f stays the caller's, and must stay open until then. Its own offset is
// neither used nor moved, so many connections may send one file.
//
// The bytes must not change until the peer has them, which is later than the future says: the kernel sends from the
// file's own pages. A clean close proves that it has. To replace a file sooner, rename a new one over it.
//
// On a plain socket the kernel does the copying, and the loop waits while that reads from a disk. Otherwise, as under
// TLS, the file is read off the loop, up to 256 KiB ahead. The bytes count toward HighWater, but not toward MaxOutput.
//
// If f cannot be read, or ends too soon, the connection is aborted, so that the peer does not take a part for the whole.
// For a short file the error matches [io.ErrUnexpectedEOF].
func (c *Conn) SendFile(f *os.File, offset, n int64) *promise.Future[struct{}] {
	sent, err := c.queueFile(f, offset, n)
	if err != nil {
		return promise.Rejected[struct{}](&follower{ch: &c.channel}, c.refused(err))
	}
	return sent
}

func (c *Conn) queueFile(f *os.File, offset, n int64) (*promise.Future[struct{}], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case f == nil:
		return nil, errNilFile
	case offset < 0 || n < 0 || n > math.MaxInt64/2-max(offset, c.unsentLocked()):
		return nil, fmt.Errorf("loop: no file has %d bytes at offset %d", n, offset)
	}
	if err := c.admitLocked(0); err != nil {
		return nil, err
	}
	if n > 0 {
		c.addPartLocked(&fileSend{file: f, offset: offset, end: offset + n, stride: firstStride}, n)
	}
	return c.flushLocked(), nil
}

// A fileSend belongs to its connection's loop.
type fileSend struct {
	file        *os.File
	offset, end int64 // of what the stream has yet to take

	stride int64

	byReads bool
	piece   []byte                  // has been read, and begins at offset
	next    *promise.Future[[]byte] // follows it; or nil
	buffers [2][]byte               // the first is next's
}

func (s *fileSend) takenLocked(_ *Conn, n int) (done bool) {
	s.offset += int64(n)
	return s.offset == s.end
}

func (s *fileSend) send(c *Conn, r *reactor) (more bool) {
	if fd, ok := c.stream().Socket(); ok && !s.byReads {
		start := r.now()
		n, err := system.SendFile(fd, s.file, s.offset, int(min(s.end-s.offset, s.stride)))
		if n > 0 {
			s.stride = min(max(int64(n)*int64(strideTime)/int64(r.now()-start+1), leastStride), largestStride)
		}
		if s.byReads = errors.Is(err, errors.ErrUnsupported); !s.byReads {
			if c.sent(r, n, err) {
				c.requestUpdate() // other connections have their turn first
			}
			return false
		}
	}
	if len(s.piece) == 0 && !s.takePiece(c, r) {
		return false
	}
	buffers := append(r.scratch.vectors[:0], s.piece)
	n, err := c.stream().Write(buffers)
	clear(buffers)
	s.piece = s.piece[n:]
	return c.sent(r, n, err)
}

// takePiece reports whether the next piece has been read. If not, the connection is updated when it has.
func (s *fileSend) takePiece(c *Conn, r *reactor) bool {
	if s.next == nil {
		s.readAhead(c, r)
	}
	piece, err := s.next.Result()
	switch {
	case errors.Is(err, promise.ErrPending):
		return false
	case err != nil:
		c.abort(c.opError("sendfile", withUnsent(err, c.Unsent())))
		return false
	}
	s.piece, s.next = piece, nil
	s.readAhead(c, r)
	return true
}

func (s *fileSend) readAhead(c *Conn, r *reactor) {
	f, from, end := s.file, s.offset+int64(len(s.piece)), s.end
	if from == end {
		return
	}
	size := min(end-from, filePiece)
	if s.buffers[0], s.buffers[1] = s.buffers[1], s.buffers[0]; s.buffers[0] == nil {
		s.buffers[0] = make([]byte, size)
	}
	p := s.buffers[0][:size]
	s.next = executor.Go(context.Background(), r.loop, func(context.Context) ([]byte, error) {
		_, err := f.ReadAt(p, from)
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%s is shorter than the %d bytes that were promised: %w", f.Name(), end, io.ErrUnexpectedEOF)
		}
		return p, err
	})
	s.next.OnComplete(func([]byte, error) { c.requestUpdate() })
}
