package main

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// parseAll offers input as a loop would if it arrived step bytes at a time.
func parseAll(input []byte, step int) (requests [][]string, err error) {
	var p parser
	for start, end := 0, 0; end < len(input); {
		for end = min(end+step, len(input)); start < end; {
			args, size, err := p.parse(input[start:end:end], nil)
			if err != nil {
				return requests, err
			}
			if size == 0 {
				break
			}
			var words []string
			for _, arg := range args {
				words = append(words, string(arg))
			}
			requests, start = append(requests, words), start+size
		}
	}
	return requests, nil
}

func FuzzRequestsAreTheSameHoweverTheyAreSplitOrSpelled(f *testing.F) {
	for _, dialogues := range []map[string]dialogue{asInRedis, unlikeRedis} {
		for _, d := range dialogues {
			f.Add([]byte(d.send), uint8(0))
			f.Add([]byte(d.send), uint8(6))
		}
	}
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		original := bytes.Clone(input)
		whole, wholeErr := parseAll(input, len(input))
		split, splitErr := parseAll(input, int(step)+1)
		require.Equal(t, whole, split)
		require.Equal(t, wholeErr, splitErr)
		require.Equal(t, original, input)

		for _, words := range whole {
			again, err := parseAll([]byte(encode(words...)), int(step)+1)
			require.NoError(t, err)
			require.Equal(t, [][]string{words}, again)
		}
	})
}

func FuzzAnIntegerHasOneSpelling(f *testing.F) {
	for _, text := range []string{"", "-", "0", "-0", "07", "+7", "-9223372036854775808", "-9223372036854775809"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		got, ok := parseInt([]byte(text))
		require.Equal(t, err == nil && strconv.FormatInt(want, 10) == text, ok)
		if ok {
			require.Equal(t, want, got)
		}
	})
}

// Parsing takes linear time because it does not go back over a request until that is whole. So it cannot notice that
// what it has been through has turned into something else.
func TestAPartialRequestIsNotReadAgain(t *testing.T) {
	for _, request := range []string{encode("DEL", "a", "b", "c", "d"), "DEL a b c d e f g h i j k l m\r\n"} {
		var p parser
		in := []byte(request)
		_, _, err := p.parse(in[:len(in)-4], nil)
		require.NoError(t, err)

		copy(in[4:], strings.Repeat("\n", 12))
		_, size, err := p.parse(in[:len(in)-3], nil)
		assert.NoError(t, err)
		assert.Zero(t, size)
	}
}

func TestRequestsAtTheLimitsAreTaken(t *testing.T) {
	for name, request := range map[string]string{
		"bytes": encode(strings.Repeat("v", maxRequest-len("*1\r\n$16777199\r\n\r\n"))),
		"words": encode(slices.Repeat([]string{"k"}, maxWords)...),
		"line":  strings.Repeat("x", maxInline-1) + "\n",
	} {
		requests, err := parseAll([]byte(request), 1000)
		assert.NoError(t, err, name)
		assert.Len(t, requests, 1, name)
	}
}
