package main

import (
	"bytes"
	"encoding/hex"
	"strings"
)

// inline reads a request as a person types it: words on a line, in quotes where they hold spaces.
func (p *parser) inline(in []byte, args [][]byte) ([][]byte, int, error) {
	in = in[:min(len(in), maxInline)]
	i := bytes.IndexByte(in[p.checked:], '\n')
	switch {
	case i < 0 && len(in) == maxInline:
		return nil, 0, errLongInline
	case i < 0:
		p.checked = len(in)
		return nil, 0, errPartial
	}
	size := p.checked + i + 1
	for line := in[:size]; len(line) > 0; {
		if isSpace(line[0]) {
			line = line[1:]
			continue
		}
		word, rest, ok := cutWord(line)
		if !ok {
			return nil, 0, errQuotes
		}
		args, line = append(args, word), rest
	}
	return args, size, nil
}

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }

// cutWord takes the first word from a line, which ends in LF. A quote may open anywhere in a word, and must close at
// its end.
func cutWord(line []byte) (word, rest []byte, ok bool) {
	i := 0
	for !isSpace(line[i]) && line[i] != '"' && line[i] != '\'' {
		i++
	}
	if isSpace(line[i]) {
		return line[:i], line[i:], true
	}
	quote := line[i]
	word, rest = bytes.Clone(line[:i]), line[i+1:]
	for len(rest) > 1 && rest[0] != quote {
		b, size := unescape(rest, quote)
		word, rest = append(word, b), rest[size:]
	}
	if len(rest) < 2 || !isSpace(rest[1]) {
		return nil, nil, false
	}
	return word, rest[1:], true
}

// unescape returns the first byte that a quoted text of two or more bytes stands for, and how many spell it. Single
// quotes know only \'. Double quotes know \xFF, \n, \r, \t, \b and \a, and take any other escaped byte as it is.
func unescape(text []byte, quote byte) (b byte, size int) {
	if text[0] != '\\' || quote == '\'' && text[1] != '\'' {
		return text[0], 1
	}
	if text[1] == 'x' && len(text) >= 4 {
		if decoded, err := hex.DecodeString(string(text[2:4])); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
