package secure

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/core/seam"
)

func newSlots(l *Limiter, n int) []*slot {
	slots, host := make([]*slot, n), seam.Real()
	for i := range slots {
		slots[i] = &slot{limiter: l, host: host, wake: func() {}}
	}
	return slots
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestTurnsAndPlacesAreBoundedAndGoInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Limiter{Max: 1, Spare: 1}
		s := newSlots(l, 4)
		require.True(t, s[0].take())
		for _, later := range s[1:] {
			require.False(t, later.take())
		}
		s[0].park()
		require.True(t, s[1].take())
		s[1].park()
		require.False(t, s[2].take(), "there is a turn, but no place")
		s[0].give()
		require.False(t, s[3].take())
		require.True(t, s[2].take())
		for _, each := range s {
			each.give()
		}
		assert.Zero(t, l.turns)
		assert.Zero(t, l.places)
		assert.Nil(t, l.stopSweep)
	})
}

// Guarantee C15.
func TestAPeerThatTricklesLosesItsPlaceToTheNewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Limiter{Max: 1}
		s := newSlots(l, 3)
		trickler, older, newest := s[0], s[1], s[2]
		require.True(t, trickler.take())
		require.False(t, older.take())
		require.False(t, newest.take())
		pass(time.Minute) // time in a callback is not the peer's
		for range 3 {
			require.False(t, trickler.isEvicted())
			trickler.park()
			pass(stallTime * 2 / 5)
			require.True(t, trickler.take())
		}
		require.True(t, trickler.isEvicted())
		trickler.give()
		assert.False(t, older.take())
		assert.True(t, newest.take())
		older.give()
		newest.give()
		assert.Zero(t, l.evicted)
	})
}

func TestADialedHandshakeKeepsItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots(&Limiter{Max: 1}, 2)
		s[0].patient = true
		require.True(t, s[0].take())
		s[0].park()
		require.False(t, s[1].take())
		pass(time.Minute)
		assert.False(t, s[0].isEvicted())
		assert.True(t, s[0].take())
		s[1].give()
	})
}
