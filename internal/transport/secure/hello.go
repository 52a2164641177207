package secure

import "encoding/binary"

const (
	headerSize        = 5
	messageHeaderSize = 4
	handshakeRecord   = 22
	clientHello       = 1
	maxRecord         = 16<<10 + 2048
)

// helloIsPartial reports whether in is the start of a ClientHello, in any number of records, and the rest has yet to
// come. It is false for plain nonsense, which crypto/tls explains best, and once in is longer than any one record.
func helloIsPartial(in []byte) bool {
	if len(in) >= headerSize+maxRecord {
		return false
	}
	var header [messageHeaderSize]byte
	for got := 0; len(in) >= headerSize; {
		size := int(binary.BigEndian.Uint16(in[3:]))
		if in[0] != handshakeRecord || size == 0 || size > maxRecord {
			return false
		}
		if in = in[headerSize:]; len(in) < size {
			break
		}
		copy(header[min(got, len(header)):], in[:size])
		got, in = got+size, in[size:]
		length := int(header[1])<<16 | int(header[2])<<8 | int(header[3])
		if header[0] != clientHello || got >= len(header)+length {
			return false
		}
	}
	return true
}
