package secure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHelloIsPartialUntilItsLastByteHoweverItIsSplit(t *testing.T) {
	const message = "\x01\x00\x00\x06abcdef"
	for size := 1; size <= len(message); size++ {
		var in []byte
		for rest := message; rest != ""; {
			n := min(size, len(rest))
			in, rest = append(append(in, handshakeRecord, 3, 1, 0, byte(n)), rest[:n]...), rest[n:]
		}
		for n := range len(in) + 1 {
			assert.Equal(t, n < len(in), helloIsPartial(in[:n]), "%d bytes, in records of %d", n, size)
		}
	}
}

func TestNonsenseIsNoPartialHello(t *testing.T) {
	for name, in := range map[string]string{
		"another protocol":    "GET /",
		"an empty record":     "\x16\x03\x01\x00\x00",
		"an oversized record": "\x16\x03\x01\xff\xff",
		"another message":     "\x16\x03\x01\x00\x01\x02",
		"a long one":          strings.Repeat("\x16\x03\x01\x00\x01\x01", 4000),
	} {
		assert.False(t, helloIsPartial([]byte(in)), name)
	}
}
