package loop

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The framing helpers return an OnData that calls onFrame with one whole frame at a time, which is the handler's to keep.
// They keep their place in the connection, so one may serve many connections, and take linear time however the
// bytes are split. A helper that was given a bad argument closes each connection with an error that names it.

// Lines returns an OnData that calls onLine with each line, without its LF or CRLF. One of more than maxSize
// bytes closes the connection with [ErrFrameTooLarge]. On a pipe or a terminal the last line needs no LF. On a socket
// it may have been cut off, so there see [LengthPrefixed].
func Lines(maxSize int, onLine func(c *Conn, line []byte)) func(c *Conn, in []byte) int {
	if err := checkFraming(maxSize, onLine); err != nil {
		return refuse(err)
	}
	lf, cr := []byte("\n"), []byte("\r")
	return func(c *Conn, in []byte) int {
		size := c.search(in, lf)
		switch {
		case size >= 0:
			return c.deliverFrame(bytes.TrimSuffix(in[:size], cr), size+1, maxSize, onLine)
		case c.in >= inputLastFrame && c.cfg.file:
			return c.deliverFrame(bytes.TrimSuffix(in, cr), len(in), maxSize, onLine)
		}
		c.deliverFrame(bytes.TrimSuffix(in, cr), 0, maxSize, onLine)
		return c.awaitFrame(in)
	}
}

// Delimited returns an OnData that calls onFrame with the bytes before each delimiter. More than maxSize of them close
// the connection with [ErrFrameTooLarge]. If the input ends within a frame, see [LengthPrefixed].
func Delimited(delimiter []byte, maxSize int, onFrame func(c *Conn, frame []byte)) func(c *Conn, in []byte) int {
	err := checkFraming(maxSize, onFrame)
	if len(delimiter) == 0 {
		err = errors.New("loop: the delimiter is empty")
	}
	if err != nil {
		return refuse(err)
	}
	delimiter = slices.Clone(delimiter)
	return func(c *Conn, in []byte) int {
		if size := c.search(in, delimiter); size >= 0 {
			return c.deliverFrame(in[:size], size+len(delimiter), maxSize, onFrame)
		}
		c.deliverFrame(in[:max(len(in)-len(delimiter)+1, 0)], 0, maxSize, onFrame) // the rest may begin a delimiter
		return c.awaitFrame(in)
	}
}

// LengthPrefixed returns an OnData that calls onFrame with each frame that follows its own length: an unsigned number
// of 1, 2, 4 or 8 bytes, in the given order, that does not count itself. A length above maxSize closes the connection
// with [ErrFrameTooLarge]. If the input ends within a frame, the connection is closed as by [Conn.Close], so that
// earlier frames still get their replies, but with [io.ErrUnexpectedEOF].
func LengthPrefixed(width int, order binary.ByteOrder, maxSize int, onFrame func(c *Conn, frame []byte)) func(c *Conn, in []byte) int {
	err := checkFraming(maxSize, onFrame)
	switch {
	case !slices.Contains([]int{1, 2, 4, 8}, width):
		err = fmt.Errorf("loop: the prefix's width %d is not 1, 2, 4 or 8", width)
	case order == nil:
		err = errors.New("loop: the prefix's byte order is nil")
	}
	if err != nil {
		return refuse(err)
	}
	return Frames(LengthField{Width: width, Order: order}, maxSize, func(c *Conn, _, body []byte) { onFrame(c, body) })
}

func checkFraming[F func(*Conn, []byte) | func(*Conn, []byte, []byte)](maxSize int, onFrame F) error {
	switch {
	case maxSize <= 0:
		return fmt.Errorf("loop: the maximum frame size %d is not positive", maxSize)
	case onFrame == nil:
		return errors.New("loop: the function for frames is nil")
	}
	return nil
}

func refuse(err error) func(*Conn, []byte) int {
	return func(c *Conn, _ []byte) int {
		c.Abort(err)
		return 0
	}
}

// search is bytes.Index, but does not look again where it has looked before.
func (c *Conn) search(in, delimiter []byte) int {
	from := max(min(c.scanned, len(in))-len(delimiter)+1, 0)
	if i := bytes.Index(in[from:], delimiter); i >= 0 {
		c.scanned = 0
		return from + i
	}
	c.scanned = len(in)
	return -1
}

// deliverFrame checks a frame's size, and if it is complete, which consumed says, passes it on.
func (c *Conn) deliverFrame(frame []byte, consumed, maxSize int, onFrame func(*Conn, []byte)) int {
	if len(frame) > maxSize {
		c.rejectInput(fmt.Errorf("%w: the limit is %d bytes", ErrFrameTooLarge, maxSize))
		return 0
	}
	if consumed > 0 {
		onFrame(c, c.keep(frame))
	}
	return consumed
}

// keep copies a frame. A helper may be called by a test, or by another helper's function, on any goroutine.
func (c *Conn) keep(frame []byte) []byte {
	if l := c.Loop(); l != nil && l.InLoop() {
		return l.reactor.scratch.keep(frame)
	}
	return append(make([]byte, 0, len(frame)), frame...)
}

func (c *Conn) awaitFrame(in []byte) (consumed int) {
	if c.scanned = len(in); c.in >= inputLastFrame {
		c.rejectInput(io.ErrUnexpectedEOF)
	}
	return 0
}

// rejectInput is Close with a cause.
func (c *Conn) rejectInput(cause error) {
	if x := c.ownExtras(); x.framingErr == nil {
		x.framingErr = c.opError("read", cause)
	}
	c.requestEnd(requestClose)
}
