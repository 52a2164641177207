package scheduled_test

import (
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// eitherCancel runs body once for each way to cancel a timer.
func eitherCancel(t *testing.T, body func(t *testing.T, r *rig, cancel func(*scheduled.Timer) bool)) {
	for name, cancel := range map[string]func(*scheduled.Timer) bool{
		"timer":  (*scheduled.Timer).Cancel,
		"future": func(timer *scheduled.Timer) bool { return timer.Future().Cancel() },
	} {
		t.Run(name, func(t *testing.T) { bubble(t, func(t *testing.T, r *rig) { body(t, r, cancel) }) })
	}
}

// Guarantee T4.
func TestCancelStopsAWaitingTimer(t *testing.T) {
	eitherCancel(t, func(t *testing.T, r *rig, cancel func(*scheduled.Timer) bool) {
		timers := []*scheduled.Timer{r.after(25, r.mark), r.every10(r.mark)}
		assert.Equal(t, times{10, 20}, r.marksUntil(24))
		for _, timer := range timers {
			assert.True(t, cancel(timer))
			assert.False(t, cancel(timer))
			assert.False(t, timer.Reschedule(1))
			assert.ErrorIs(t, errOf(timer.Future()), promise.ErrCanceled)
		}
		assert.Zero(t, r.Stats().Timers)
		assert.Empty(t, r.marksUntil(100))
	})
}

// Guarantee T4.
func TestCancelStopsATimerThatIsAlreadyDue(t *testing.T) {
	eitherCancel(t, func(t *testing.T, r *rig, cancel func(*scheduled.Timer) bool) {
		r.after(10, r.working(5))
		once, repeating := r.after(10, r.mark), r.every10(r.mark)
		time.Sleep(12 * time.Nanosecond)
		assert.True(t, cancel(once))
		assert.True(t, cancel(repeating))
		assert.Equal(t, times{10}, r.marksUntil(100))
	})
}

// Guarantees T4, P5.
func TestAOneShotThatHasStartedCannotBeCanceledOrMoved(t *testing.T) {
	eitherCancel(t, func(t *testing.T, r *rig, cancel func(*scheduled.Timer) bool) {
		watched, unwatched := r.after(10, r.working(5)), r.after(15, r.working(5))
		watched.Future()
		time.Sleep(7 * time.Nanosecond)
		for _, timer := range []*scheduled.Timer{watched, unwatched} {
			time.Sleep(5 * time.Nanosecond)
			assert.False(t, cancel(timer))
			assert.False(t, timer.Reschedule(1))
			assert.ErrorIs(t, errOf(timer.Future()), promise.ErrPending)
		}
		assert.Equal(t, times{10, 15}, r.marksUntil(100))
		assert.NoError(t, errOf(watched.Future()))
		assert.NoError(t, errOf(unwatched.Future()))
	})
}

// Guarantee T4.
func TestARepeatingTimerMayCancelItself(t *testing.T) {
	eitherCancel(t, func(t *testing.T, r *rig, cancel func(*scheduled.Timer) bool) {
		var self atomic.Pointer[scheduled.Timer]
		self.Store(r.every10(func() {
			if r.mark(); r.elapsed() == 20 {
				assert.True(t, cancel(self.Load()))
			}
		}))
		assert.Equal(t, times{10, 20}, r.marksUntil(100))
		assert.ErrorIs(t, errOf(self.Load().Future()), promise.ErrCanceled)
	})
}

// Guarantee T4.
func TestATimerThatRacesWithCancelEitherRunsOrIsCanceled(t *testing.T) {
	e, err := executor.New(executor.Config{})
	require.NoError(t, err)
	ran, canceled := make([]bool, 4000), make([]bool, 4000)
	for i := range ran {
		timer, err := e.Schedule(0, func() { ran[i] = true })
		require.NoError(t, err)
		if i%2 == 0 {
			canceled[i] = timer.Cancel()
		} else {
			canceled[i] = timer.Future().Cancel()
		}
	}
	require.NoError(t, e.Shutdown(t.Context()))
	for i := range ran {
		require.NotEqual(t, canceled[i], ran[i], "timer %d", i)
	}
}

func TestRescheduleMovesAWaitingTimerEitherWay(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		sooner, later := r.after(time.Hour, r.mark), r.after(50, r.mark)
		time.Sleep(5 * time.Nanosecond)
		assert.True(t, sooner.Reschedule(10))
		assert.True(t, later.Reschedule(100))
		assert.Equal(t, r.began.Add(105), later.Deadline())
		assert.Equal(t, times{15, 105}, r.marksUntil(2*time.Hour))
		assert.False(t, later.Reschedule(1))
	})
}

// Guarantee T1.
func TestRescheduleCountsAsSchedulingAnew(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.after(10, r.working(5))
		due := r.after(10, r.say("moved"))
		r.after(20, r.say("there first"))
		time.Sleep(12 * time.Nanosecond)
		assert.True(t, due.Reschedule(8))
		assert.Empty(t, r.namesUntil(19))
		assert.Equal(t, []string{"there first", "moved"}, r.namesUntil(20))
	})
}

// Guarantee T3.
func TestRescheduleShiftsAFixedRateEvenDuringARun(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		timer := r.every10(r.working(5))
		time.Sleep(12 * time.Nanosecond)
		assert.True(t, timer.Reschedule(1))
		assert.Equal(t, times{10, 15, 23, 33}, r.marksUntil(35), "the run under way ends first")
		assert.True(t, timer.Reschedule(2))
		assert.Equal(t, times{37, 47}, r.marksUntil(50))
	})
}

// Guarantee P6.
func TestATimerThatHasEndedLetsGoOfItsTaskAndIsLetGo(t *testing.T) {
	for name, end := range map[string]func(*rig, *scheduled.Timer){
		"fired":     func(*rig, *scheduled.Timer) { time.Sleep(10 * time.Nanosecond) },
		"canceled":  func(_ *rig, timer *scheduled.Timer) { timer.Cancel() },
		"shut down": func(r *rig, _ *scheduled.Timer) { r.ShutdownNow() },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.after(time.Hour, r.mark)
				data := new([64]byte)
				captured, timer := weak.Make(data), r.after(10, func() { data[0]++ })
				f := timer.Future()
				require.False(t, collected(captured))
				end(r, timer)
				assert.True(t, collected(captured))
				assert.True(t, collected(weak.Make(timer)))
				assert.True(t, f.IsDone())
			})
		})
	}
}
