package tape

import (
	"bytes"
	"encoding/binary"
	"math"
)

// BytesPrefix begins a fuzzer's input that is a tape of the latest version.
const BytesPrefix = "v2:"

// FromBytes reads any bytes as choices, most of them one byte each, so that a fuzzer's small change is a small one.
// Behind [BytesPrefix] they may also be a tape's text. Without it they are of version 1.
func FromBytes(data []byte) Script {
	rest, prefixed := bytes.CutPrefix(data, []byte(BytesPrefix))
	if s, err := Parse(string(data)); prefixed && err == nil {
		return s
	}
	var values []int
	for len(rest) > 0 {
		v, n := binary.Uvarint(rest[:min(len(rest), binary.MaxVarintLen32)])
		if n <= 0 {
			v, n = uint64(rest[0]), 1
		}
		values, rest = append(values, int(v&math.MaxInt32)), rest[n:]
	}
	s := Flat(values)
	if !prefixed {
		s.Version = 1
	}
	return s
}

// Bytes returns what [FromBytes] reads as s.
func Bytes(s Script) (data []byte) {
	if s.Version > 1 || len(s.Lanes) > 1 {
		return []byte(Format(s))
	}
	for _, v := range s.lane(0) {
		data = binary.AppendUvarint(data, uint64(v))
	}
	return data
}
