package scheduled_test

import (
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// Guarantee T1.
func TestATimerFiresOnceAtItsDeadline(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		late := r.after(time.Hour, r.mark)
		assert.Empty(t, r.marksUntil(5))
		r.after(10, r.mark) // the executor is asleep until the later one
		assert.Equal(t, r.began.Add(5), r.Now())
		assert.Equal(t, r.began.Add(time.Hour), late.Deadline())

		assert.Equal(t, times{15}, r.marksUntil(time.Hour-1))
		r.busy(0) // a turn one nanosecond early
		assert.ErrorIs(t, errOf(late.Future()), promise.ErrPending)
		assert.Equal(t, times{time.Hour}, r.marksUntil(3*time.Hour))
		assert.NoError(t, errOf(late.Future()))
		assert.Equal(t, r.began.Add(time.Hour), late.Deadline())
	})
}

// Guarantee T1.
func TestDueTimersRunByDeadlineAndThenInTheOrderScheduled(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.busy(100)
		r.after(30, r.say("last"))
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			r.after(20, r.say(name))
		}
		r.after(10, r.say("first"))
		assert.Equal(t, []string{"first", "a", "b", "c", "d", "e", "f", "last"}, r.namesUntil(100))
	})
}

// Guarantees T1, E6.
func TestATimerArmedDuringATurnWaitsForTheNext(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		moved := r.after(time.Hour, r.say("moved"))
		r.after(10, func() {
			r.after(0, r.say("new"))
			moved.Reschedule(0)
			assert.NoError(t, r.Execute(r.say("task")))
		})
		r.after(10, r.say("due"))
		assert.Equal(t, []string{"due", "task", "new", "moved"}, r.namesUntil(10))
	})
}

// Guarantee T2.
func TestANegativeDelayIsZero(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.busy(10)
		r.after(0, r.say("zero"))
		r.after(math.MinInt64, r.say("negative"))
		r.after(time.Hour, r.say("moved")).Reschedule(-1)
		r.accepted(r.ScheduleAtFixedRate(-time.Hour, 15, r.mark))
		assert.Equal(t, []string{"zero", "negative", "moved"}, r.namesUntil(10))
		assert.Equal(t, times{10, 15, 30}, r.marksUntil(30))
	})
}

// Guarantee T2.
func TestAHugeDelaySaturates(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	bubble(t, func(t *testing.T, r *rig) {
		time.Sleep(5 * time.Nanosecond) // so that each sum would overflow
		moved := r.after(1, r.mark)
		moved.Reschedule(math.MaxInt64)
		timers := []*scheduled.Timer{
			moved,
			r.after(math.MaxInt64, r.mark),
			r.accepted(r.ScheduleAtFixedRate(1, math.MaxInt64, r.mark)),
			r.accepted(r.ScheduleWithFixedDelay(2, math.MaxInt64, r.mark)),
		}
		assert.Equal(t, times{6, 7}, r.marksUntil(century))
		for _, timer := range timers {
			assert.Equal(t, r.began.Add(math.MaxInt64), timer.Deadline())
		}
	})
}

// Guarantee T2.
func TestARefusedTimerHasFailedWithAnErrorThatNamesTheArgument(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		refusal := func(timer *scheduled.Timer, err error) error {
			require.NotNil(t, timer)
			assert.Equal(t, err, errOf(timer.Future()))
			assert.False(t, timer.Cancel())
			assert.False(t, timer.Reschedule(1))
			return err
		}
		assert.EqualError(t, refusal(r.Schedule(1, nil)), "scheduled: task is nil")
		assert.EqualError(t, refusal(r.ScheduleAtFixedRate(1, 1, nil)), "scheduled: task is nil")
		assert.EqualError(t, refusal(r.ScheduleAtFixedRate(1, 0, r.mark)), "scheduled: period 0s is not positive")
		assert.EqualError(t, refusal(r.ScheduleWithFixedDelay(1, -1, r.mark)), "scheduled: delay -1ns is not positive")
		assert.EqualError(t, refusal(r.ScheduleAtFixedRate(1, 1, r.mark, scheduled.SkipMissed(), nil)),
			"scheduled: opts[1] is nil")
		assert.Empty(t, r.marksUntil(10))

		r.ShutdownNow()
		assert.ErrorIs(t, refusal(r.Schedule(1, r.mark)), executor.ErrShutdown)
	})
}

// Guarantee T3.
func TestRepeatingTimersKeepTheirSchedules(t *testing.T) {
	skip := []scheduled.Option{scheduled.SkipMissed()}
	for name, c := range map[string]struct {
		fixedDelay bool
		opts       []scheduled.Option
		work, want times
	}{
		"a rate does not drift":          {work: times{3, 9, 1}, want: times{5, 15, 25, 35, 45, 55}},
		"a rate makes up missed runs":    {work: times{32, 1, 1}, want: times{5, 37, 38, 39, 45, 55}},
		"SkipMissed goes on on schedule": {opts: skip, work: times{32}, want: times{5, 45, 55}},
		"SkipMissed skips a run by 1 ns": {opts: skip, work: times{11}, want: times{5, 25, 35, 45, 55}},
		"SkipMissed keeps a run due now": {opts: skip, work: times{10, 30}, want: times{5, 15, 45, 55}},
		"a delay counts from the end":    {fixedDelay: true, work: times{3, 22}, want: times{5, 18, 50}},
		"a delay has nothing to skip":    {fixedDelay: true, opts: skip, work: times{22}, want: times{5, 37, 47}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				schedule := r.ScheduleAtFixedRate
				if c.fixedDelay {
					schedule = r.ScheduleWithFixedDelay
				}
				timer := r.accepted(schedule(5, 10, r.working(c.work...), c.opts...))
				assert.Equal(t, c.want, r.marksUntil(55))
				assert.Equal(t, r.began.Add(c.want[len(c.want)-1]+10), timer.Deadline())
				assert.ErrorIs(t, errOf(timer.Future()), promise.ErrPending)
			})
		})
	}
}

// Guarantees T3, E6.
func TestMissedRunsAreMadeUpOneATurn(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.busy(35)
		r.every10(func() {
			r.say("run")()
			assert.NoError(t, r.AfterTurn(r.say("turn")))
		})
		assert.Equal(t, []string{"run", "turn", "run", "turn", "run", "turn"}, r.namesUntil(35))
	})
}

// Guarantees T5, E5.
func TestATaskThatDoesNotReturnStopsItsTimerAndNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		fail  func()
		value error
	}{"panic": {func() { panic(errBoom) }, errBoom}, "Goexit": {runtime.Goexit, nil}} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				timers := []*scheduled.Timer{
					r.after(10, c.fail), r.every10(c.fail), r.accepted(r.ScheduleWithFixedDelay(10, 10, c.fail)),
				}
				r.every10(r.mark)
				assert.Equal(t, times{10, 20, 30}, r.marksUntil(30))

				reported := take(r, &r.panics)
				require.Len(t, reported, len(timers))
				for i, timer := range timers {
					var failure *promise.PanicError
					require.ErrorAs(t, errOf(timer.Future()), &failure)
					assert.Same(t, reported[i], failure)
					assert.Equal(t, c.value, failure.Unwrap())
					assert.False(t, timer.Cancel())
				}
			})
		})
	}
}

// Guarantees S2, S4.
func TestShutdownEndsRepeatingTimersAtOnceAndOthersWhenItCloses(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		repeating, soon, late := r.every10(r.mark), r.after(20, r.mark), r.after(time.Hour, r.mark)
		done := r.ShutdownGracefully(50, time.Minute)
		assert.ErrorIs(t, errOf(repeating.Future()), executor.ErrShutdown)
		_, err := r.ScheduleWithFixedDelay(1, 1, r.mark)
		assert.ErrorIs(t, err, executor.ErrShutdown)
		r.after(30, r.mark)

		at, report, _ := await(r, done)
		assert.Equal(t, time.Duration(80), at)
		assert.Equal(t, executor.Report{CanceledTimers: 2}, report)
		assert.Equal(t, times{20, 30}, r.marksUntil(at))
		assert.NoError(t, errOf(soon.Future()))
		assert.ErrorIs(t, errOf(late.Future()), executor.ErrShutdown)
	})
}

// Guarantee S2.
func TestShutdownEndsRepeatingTimersThatAreRunningOrDue(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		running, due := r.every10(r.working(5)), r.every10(r.mark)
		r.after(10, r.say("one shot"))
		time.Sleep(12 * time.Nanosecond)
		r.ShutdownGracefully(50, time.Minute)
		assert.ErrorIs(t, errOf(running.Future()), executor.ErrShutdown)
		assert.ErrorIs(t, errOf(due.Future()), executor.ErrShutdown)
		assert.Equal(t, times{10}, r.marksUntil(50))
		assert.Equal(t, []string{"one shot"}, r.namesUntil(50))
	})
}
