package tape

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
)

// BytesPrefix begins a fuzzer's input that is a tape of the latest version.
const BytesPrefix = "v3:"

// FromBytes reads any bytes as choices, most of them one byte each, so that a fuzzer's small change is a small one.
// Behind "v2:" or [BytesPrefix] they may also be a tape's text. Only behind the latter do they hold switches.
func FromBytes(data []byte) Script {
	rest, latest := bytes.CutPrefix(data, []byte(BytesPrefix))
	if !latest {
		rest = bytes.TrimPrefix(data, []byte("v2:"))
	}
	if s, err := Parse(string(data)); len(rest) < len(data) && err == nil {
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
	s := InOrder(values)
	if !latest {
		s.Layout = FlatLanes
	}
	return s
}

// Bytes returns what [FromBytes] reads as s.
func Bytes(s Script) []byte {
	_, lists, _ := strings.Cut(Format(s), ":")
	return []byte(BytesPrefix + lists)
}
