package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The limits of a reply. The size is Redis's own, and memory is taken only as the bytes arrive.
const (
	maxLine  = 64 << 10
	maxSize  = 512 << 20 // bytes of a string, or items of an array
	maxDepth = 32
)

// A reply is a value of the protocol's second version.
type reply struct {
	kind  byte // one of + - : $ *, or zero for the null value
	text  string
	items []reply
}

func (r reply) String() string {
	switch r.kind {
	case 0:
		return "(nil)"
	case '*':
		return fmt.Sprint(r.items)
	case '$':
		return strconv.Quote(r.text)
	}
	return r.text
}

func (r reply) err() error {
	if r.kind == '-' {
		return errors.New(r.text)
	}
	return nil
}

func encode(words []string) []byte {
	if len(words) == 0 { // an empty array would get no reply at all
		words = []string{""}
	}
	p := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		p = fmt.Appendf(p, "$%d\r\n%s\r\n", len(word), word)
	}
	return p
}

func decode(in *bufio.Reader, depth int) (reply, error) {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return reply{}, err
	}
	r := reply{kind: line[0], text: strings.TrimSuffix(string(line[1:]), "\r\n")}
	switch size, err := strconv.Atoi(r.text); {
	case r.kind == '+' || r.kind == '-' || r.kind == ':':
		return r, nil
	case err != nil || r.kind != '$' && r.kind != '*' || size < -1 || size > maxSize || depth == maxDepth:
		return reply{}, fmt.Errorf("not a reply, or beyond the limits of one: %.40q", line)
	case size == -1:
		return reply{}, nil
	case r.kind == '$':
		var text strings.Builder
		if _, err := io.CopyN(&text, in, int64(size)+2); err != nil {
			return reply{}, err
		}
		return reply{kind: '$', text: text.String()[:size]}, nil
	default:
		for r.text = ""; len(r.items) < size && err == nil; {
			var item reply
			item, err = decode(in, depth+1)
			r.items = append(r.items, item)
		}
		return r, err
	}
}
