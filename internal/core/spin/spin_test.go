package spin

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const limit = 100 * time.Microsecond

func never() bool  { return false }
func always() bool { return true }

// spinning runs body where the clock stands still, so that a spin is charged by count and its length is exact.
func spinning(t *testing.T, body func(t *testing.T, s *Spinner)) {
	if runtime.NumCPU() == 1 {
		t.Skip("nothing spins on one CPU")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	defer func() { lookAtCrowd = Crowd }()
	lookAtCrowd = func() (int, bool) { return 0, true }
	synctest.Test(t, func(t *testing.T) { body(t, new(Spinner)) })
}

// inVain returns how long s spins for something that does not come.
func inVain(t *testing.T, s *Spinner, limit time.Duration) (spent time.Duration) {
	assert.False(t, s.Wait(limit, never, func() bool {
		spent += roundTime
		return false
	}))
	return spent
}

func TestEitherConditionEndsTheSpin(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		assert.True(t, s.Wait(limit, always, never))
		checks := 0
		assert.True(t, s.Wait(limit, func() bool { checks++; return false }, always))
		assert.Equal(t, checksPerRound, checks)
	})
}

func TestNobodySpinsWhileGoroutinesWaitForAP(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		for _, waiting := range []int{10, 0} {
			lookAtCrowd = func() (int, bool) { return waiting, true }
			for range 100 * lookEvery {
				s.Wait(limit, always, never)
			}
			assert.Equal(t, waiting == 0, s.Wait(limit, always, never))
		}
	})
}

func TestWithoutCreditASpinIsOnlyAGlance(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		assert.Equal(t, glance, inVain(t, s, limit))
		assert.Equal(t, glance/2, inVain(t, new(Spinner), glance/2))
	})
}

func TestSuccessEarnsALongerSpinUpToTheLimit(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		s.Wait(limit, always, never)
		assert.Equal(t, saving, inVain(t, s, limit))
		for range 100 {
			s.Wait(limit, always, never)
		}
		for range reserve {
			assert.Equal(t, limit, inVain(t, s, limit))
		}
		assert.Equal(t, glance, inVain(t, s, limit), "the reserve is spent")
	})
}

// Guarantee E7.
func TestFailingSpinsStayWithinTheirAllowanceYetTryInFullAgain(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		const waits = 200
		var total, longest time.Duration
		for range waits {
			spent := inVain(t, s, limit)
			total, longest = total+spent, max(longest, spent)
		}
		assert.LessOrEqual(t, total, waits*(allowance+glance))
		assert.Equal(t, limit, longest)
	})
}

func TestTimeThatPassesEndsASpinBeforeItsCount(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		rounds := 0
		s.Wait(limit, never, func() bool {
			rounds++
			time.Sleep(limit)
			return false
		})
		assert.Equal(t, 2, rounds, "the clock is first read after one round")
	})
}

func TestNothingSpinsOnOneCPU(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	assert.False(t, new(Spinner).Wait(limit, always, always))
}

func TestInARallySpinsYieldEarlyForAsLongAsThatBringsTheWork(t *testing.T) {
	spinning(t, func(t *testing.T, s *Spinner) {
		roundsUntil := func(check int) (rounds int) {
			assert.True(t, s.Wait(limit, func() bool { check--; return check == 0 }, func() bool { rounds++; return false }))
			return rounds
		}
		const firstAfterAYield = checksPerRound + 1
		s.Rally()
		for range 3 {
			assert.Equal(t, 1, roundsUntil(firstAfterAYield))
			assert.True(t, s.rally.Load())
		}
		roundsUntil(1)
		assert.False(t, s.rally.Load())
		roundsUntil(firstAfterAYield)
		assert.False(t, s.rally.Load(), "it did not yield")
	})
}

func TestAGathererPausesOnlyWhileThatGathersABatch(t *testing.T) {
	for batch, want := range map[int]int{paidBatch - 1: 2, paidBatch: 2 * backOff, ampleBatch: 1} {
		var g Gatherer
		pauses := 0
		for range 2 * backOff {
			if g.Pause(); g.paused {
				pauses++
			}
			g.Took(batch)
		}
		assert.Equal(t, want, pauses, "batches of %d", batch)
	}
}
