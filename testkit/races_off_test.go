//go:build !race

package testkit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/testkit"
)

func TestRacesWithoutTheDetectorSaysThatItCheckedNothing(t *testing.T) {
	observed := 0
	log, failed, _ := testkit.Record(t, exploring(testkit.Config{Races: true, Runs: 1}, func(_ testing.TB, s *testkit.Sim) {
		observed = 0
		s.Observe(func() { s.Observe(func() { observed++ }) })
	}))
	assert.False(t, failed)
	assert.Contains(t, log, "Config.Races has checked nothing")
	assert.Equal(t, 1, observed)
}
