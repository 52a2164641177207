package loop

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/eddy/eddy/internal/core/setting"
)

// A LengthField says how a frame gives its own length. The frame's header ends with the field, and its body follows.
//
//	PostgreSQL  LengthField{Offset: 1, Width: 4, Adjust: -4}
//	HTTP/2      LengthField{Width: 3, Adjust: 6}
//	MQTT        LengthField{Offset: 1, Varint: true}
type LengthField struct {
	// Offset is the number of bytes before the field.
	Offset int

	// Width is the size of the field, from 1 to 8 bytes. It holds an unsigned number.
	Width int

	// Order is the field's byte order. If it is nil, that is big-endian.
	Order binary.ByteOrder

	// Varint, in place of Width and Order, says that the field is a varint as in Protocol Buffers.
	Varint bool

	// Adjust is added to the number to give the size of the body. If the number counts the header too, that is minus
	// the size of the header.
	Adjust int
}

func (f LengthField) check() error {
	switch {
	case f.Varint && (f.Width != 0 || f.Order != nil):
		return errors.New("loop: LengthField.Varint excludes Width and Order")
	case !f.Varint && (f.Width < 1 || f.Width > 8):
		return fmt.Errorf("loop: LengthField.Width %d is not from 1 to 8", f.Width)
	}
	return setting.NotNegative("loop: LengthField.Offset", f.Offset)
}

// Frames returns an OnData that calls onFrame with the header and the body of each frame. A body of more than maxSize
// bytes closes the connection with [ErrFrameTooLarge], and so does a length that a signed field would call negative,
// unless maxSize is as large. A length that is less than what it counts of the header, or a varint of more than 64 bits,
// closes it with [ErrBadLength]. If the input ends within a frame, see [LengthPrefixed].
func Frames(field LengthField, maxSize int, onFrame func(c *Conn, header, body []byte)) func(c *Conn, in []byte) int {
	if err := cmp.Or(field.check(), checkFraming(maxSize, onFrame)); err != nil {
		return refuse(err)
	}
	littleEndian := field.Order != nil && field.Order.Uint16([]byte{1, 0}) == 1
	return func(c *Conn, in []byte) int {
		length, width := field.read(in[min(field.Offset, len(in)):], littleEndian)
		if width == 0 {
			return c.awaitFrame(in)
		}
		start := field.Offset + width
		switch size, ok := adjusted(length, field.Adjust); {
		case width < 0:
			c.rejectInput(fmt.Errorf("%w: the varint has more than 64 bits", ErrBadLength))
		case !ok:
			c.rejectInput(fmt.Errorf("%w: %d is less than the %d bytes of header that it counts", ErrBadLength, length, -field.Adjust))
		case size > uint64(maxSize):
			c.rejectInput(fmt.Errorf("%w: %d bytes, and the limit is %d", ErrFrameTooLarge, size, maxSize))
		case size > uint64(len(in)-start):
			return c.awaitFrame(in)
		default:
			frame := c.keep(in[:start+int(size)])
			onFrame(c, slices.Clip(frame[:start]), frame[start:])
			return start + int(size)
		}
		return 0
	}
}

// read returns what [binary.Uvarint] would: a width of 0 if in is too short, and less if the number is too large.
func (f LengthField) read(in []byte, littleEndian bool) (length uint64, width int) {
	switch {
	case f.Varint:
		return binary.Uvarint(in)
	case len(in) < f.Width:
		return 0, 0
	}
	for i, b := range in[:f.Width] {
		if littleEndian {
			length |= uint64(b) << (8 * i)
		} else {
			length = length<<8 | uint64(b)
		}
	}
	return length, f.Width
}

// adjusted saturates upward, and reports whether the sum is not negative.
func adjusted(length uint64, by int) (uint64, bool) {
	if by < 0 {
		return length + uint64(by), length >= -uint64(by)
	}
	return min(length, math.MaxUint64-uint64(by)) + uint64(by), true
}
