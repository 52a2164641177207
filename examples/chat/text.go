package main

import (
	"strings"
	"unicode"
)

// plain returns what a user typed as text that a terminal only shows. A carriage return, an escape sequence or
// a change of writing direction would let one guest overwrite the start of a line, and so speak as another.
//
// Tabs and line breaks become spaces. Other controls become U+FFFD, as do bytes that are not UTF-8.
func plain(typed string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case !unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			return r
		case unicode.IsSpace(r):
			return ' '
		default:
			return unicode.ReplacementChar
		}
	}, typed)
}
