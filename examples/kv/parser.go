package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
)

const (
	maxRequest = 16 << 20 // bytes; below loop.ConnConfig.MaxInput, so that the client is told why
	maxWords   = 1 << 16  // in a request
	maxInline  = 64 << 10 // bytes in a typed line, with its end
	maxHeader  = len("*-9223372036854775808\r\n")
)

var (
	errWordCount  = errors.New("invalid multibulk length")
	errWordLength = errors.New("invalid bulk length")
	errWordEnd    = errors.New("expected CRLF after bulk string")
	errLongInline = errors.New("too big inline request")
	errQuotes     = errors.New("unbalanced quotes in request")
	errCutShort   = errors.New("input ends in the middle of a request, or of its last line")

	errPartial = errors.New("more is to come") // never leaves parse
)

// A parser reads one connection's requests. It keeps none of their bytes, which the loop does, only its place in them.
// However a request is split, it is gone through twice at most: as it arrives, and again when it is whole.
type parser struct {
	midRequest bool
	checked    int // bytes of the request that need no second look until then
	words      int // in those bytes
}

// parse appends the words of the request at the front of in to args, and returns the request's size. If that is zero
// and there is no error, call it again when in has grown. The words may point into in. A blank request has none.
func (p *parser) parse(in []byte, args [][]byte) (_ [][]byte, size int, err error) {
	if in[0] == '*' {
		args, size, err = p.array(in, args)
	} else {
		args, size, err = p.inline(in, args)
	}
	if p.midRequest = errors.Is(err, errPartial); p.midRequest {
		return nil, 0, nil
	}
	*p = parser{}
	return args, size, err
}

// array reads a request such as "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n".
func (p *parser) array(in []byte, args [][]byte) ([][]byte, int, error) {
	count, at, err := header(in, math.MinInt64, maxWords, errWordCount)
	if err != nil {
		return nil, 0, err
	}
	resumed := p.words > 0
	for at = max(at, p.checked); int64(p.words) < count; p.words++ {
		word, size, err := bulk(in[at:], maxRequest-at)
		if err != nil {
			p.checked = at
			clear(args)
			return nil, 0, err
		}
		if at += size; !resumed {
			args = append(args, word)
		}
	}
	if resumed {
		return new(parser).array(in, args)
	}
	return args, at, nil
}

// bulk reads a word such as "$3\r\nGET\r\n", which may take up room bytes in all.
func bulk(in []byte, room int) (word []byte, size int, err error) {
	if len(in) > 0 && in[0] != '$' {
		return nil, 0, fmt.Errorf("expected '$', got '%s'", in[:1])
	}
	length, start, err := header(in, 0, maxRequest, errWordLength)
	if err != nil {
		return nil, 0, err
	}
	end := start + int(length)
	if size = end + 1; size <= len(in) && in[end] == '\r' {
		size++
	}
	switch {
	case end+len("\r\n") > room:
		return nil, 0, errWordLength
	case size > len(in):
		return nil, 0, errPartial
	case in[size-1] != '\n':
		return nil, 0, errWordEnd
	}
	return in[start:end], size, nil
}

// header reads a line such as "*2\r\n" or "$3\r\n", whose number must be from least to most.
func header(in []byte, least, most int64, invalid error) (n int64, size int, err error) {
	for i, b := range in[:min(len(in), maxHeader)] {
		if b == '\n' {
			if n, ok := parseInt(bytes.TrimSuffix(in[1:i], []byte("\r"))); ok && least <= n && n <= most {
				return n, i + 1, nil
			}
			return 0, 0, invalid
		}
	}
	if len(in) >= maxHeader {
		return 0, 0, invalid
	}
	return 0, 0, errPartial
}

// parseInt takes only the one spelling of a number that Redis does: no plus sign, space or leading zero.
func parseInt(text []byte) (n int64, ok bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var magnitude uint64 // 19 digits cannot overflow it
	for _, d := range digits {
		if d < '0' || d > '9' {
			return 0, false
		}
		magnitude = magnitude*10 + uint64(d-'0')
	}
	if negative {
		return -int64(magnitude), magnitude <= -math.MinInt64
	}
	return int64(magnitude), magnitude <= math.MaxInt64
}
