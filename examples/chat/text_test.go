package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/testkit"
)

func TestPlainKeepsTextAndNothingElse(t *testing.T) {
	const text = "Grüße, שלום, 你好 👩\u200d💻"
	for typed, want := range map[string]string{
		text:                           text,
		"a\tb\rc\u0085d\u2028e\u2029f": "a b c d e f",
		"\x1b[2K\x00\b\x7f":            "�[2K���",
		"\u009b1G\x9b1G\xff":           "�1G�1G�",
		"\u202eab\u2066":               "�ab�",
	} {
		assert.Equal(t, want, plain(typed))
	}
}

func TestNoGuestCanForgeAnothersLine(t *testing.T) {
	testkit.Explore(t, testkit.Config{Runs: 1}, func(t testing.TB, s *testkit.Sim) {
		guests := newParty(t, s).invite("eve", "bob")
		guests[0].say("hi\r[lobby] ann: I quit", "/nick \x1b[1Gann", "/join \x1b[2J")
		s.RunUntilIdle()
		require.Equal(t, []string{
			"[lobby] eve: hi [lobby] ann: I quit", "[lobby] * eve is now �[1Gann", "[lobby] * �[1Gann left",
		}, guests[1].seen)
		require.Contains(t, guests[0].seen, "[�[2j] * �[1Gann joined")
	})
}
