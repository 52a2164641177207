package executor_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// Guarantee E2.
func TestExecuteQueuesEvenOnTheExecutor(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		require.NoError(t, e.Execute(func() {
			assert.NoError(t, e.Execute(log.task("queued")))
			assert.NoError(t, e.RunInLoop(log.task("at once")))
			log.add("returned")
		}))
		assert.Equal(t, []string{"at once", "returned", "queued"}, log.settled())
	})
}

func TestRunInLoopQueuesFromElsewhere(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var inLoop journal[bool]
		release := occupy(t, e)
		require.NoError(t, e.RunInLoop(func() { inLoop.add(e.InLoop()) }))
		assert.Empty(t, inLoop.settled())
		release()
		assert.Equal(t, []bool{true}, inLoop.settled())
	})
}

// Guarantee E2.
func TestTasksRunInTheOrderOfTheirCallsWhoeverMakesThem(t *testing.T) {
	e := newExecutor(t, executor.Config{})
	var (
		mu   sync.Mutex // puts the calls in an order
		next int
		ran  []int
		wg   sync.WaitGroup
	)
	submit := func() {
		mu.Lock()
		defer mu.Unlock()
		n := next
		next++
		assert.NoError(t, e.Execute(func() { ran = append(ran, n) }))
	}
	for range 4 {
		wg.Go(func() {
			for range 1000 {
				submit()
				assert.NoError(t, e.Execute(submit))
			}
		})
	}
	wg.Wait()
	require.NoError(t, e.Shutdown(t.Context()))
	assert.Equal(t, upTo(8000), ran)
}

// Guarantees E2, E6.
func TestOrderHoldsWhenABatchIsSpreadOverTurns(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ran journal[int]
		release := occupy(t, e)
		for i := range 600 {
			require.NoError(t, e.Execute(func() {
				time.Sleep(time.Millisecond)
				ran.add(i)
				assert.NoError(t, e.Execute(ran.task(600+i)))
			}))
		}
		release()
		pass(time.Second)
		assert.Equal(t, upTo(1200), ran.all())
	})
}

// Guarantees E3, S4.
func TestAcceptedTasksRunOnceAndRefusedOnesNeverAcrossAShutdown(t *testing.T) {
	for round := range 50 {
		e := newExecutor(t, executor.Config{MaxPending: 64 * (round % 2)})
		var runs, want [4][200]int
		var wg sync.WaitGroup
		for p := range runs {
			submit := []func(func()) error{e.Execute, e.AfterTurn}[p%2]
			wg.Go(func() {
				for i := range runs[p] {
					if p == 0 && i == 4*round {
						e.ShutdownGracefully(0, 0)
					}
					if submit(func() { runs[p][i]++ }) == nil {
						want[p][i] = 1
					}
				}
			})
		}
		wg.Wait()
		assert.Zero(t, value(t, e.Terminated()).Dropped)
		require.Equal(t, want, runs)
	}
}

func TestAfterTurnRunsAfterTheTurnsOtherCallbacks(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var log journal[string]
		release := occupy(t, e)
		require.NoError(t, e.AfterTurn(log.task("ending from outside")))
		require.NoError(t, e.Execute(func() {
			log.add("first")
			assert.NoError(t, e.Execute(log.task("next turn")))
			assert.NoError(t, e.AfterTurn(func() {
				log.add("ending from a task")
				assert.NoError(t, e.AfterTurn(log.task("next ending")))
			}))
		}))
		require.NoError(t, e.Execute(log.task("second")))
		release()
		assert.Equal(t,
			[]string{"first", "second", "ending from outside", "ending from a task", "next turn", "next ending"},
			log.settled())
	})
}

// Guarantee E6.
func TestEndlessWorkOfEachKindGetsOneRunATurn(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		const turns = 50
		var log journal[rune]
		repeat := func(kind rune, queue func(func()) error) {
			var again func()
			runs := 0
			again = func() {
				log.add(kind)
				if runs++; runs < turns {
					assert.NoError(t, queue(again))
				}
			}
			assert.NoError(t, queue(again))
		}
		require.NoError(t, e.AfterTurn(func() {
			repeat('t', func(task func()) error { return errOf(e.Schedule(0, task)) })
			repeat('x', e.Execute)
			repeat('l', func(task func()) error { e.Dispatch(task); return nil })
			repeat('e', e.AfterTurn)
		}))
		assert.Regexp(t, `^(txle){50}$`, string(log.settled()))
	})
}

// Guarantee E6.
func TestALongBatchGivesWayToATimerAfterTwoMilliseconds(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		start, release := time.Now(), occupy(t, e)
		for range 100 {
			require.NoError(t, e.Execute(func() { time.Sleep(time.Millisecond) }))
		}
		fired := executor.SubmitAfter(e, time.Nanosecond, func() (time.Duration, error) { return time.Since(start), nil })
		release()
		assert.Equal(t, 2*time.Millisecond, value(t, fired))
	})
}

// Guarantees E6, S3.
func TestEndlessWorkCannotStarveShutdown(t *testing.T) {
	e := newExecutor(t, executor.Config{})
	var refusals atomic.Int32
	for _, queue := range []func(func()) error{
		e.Execute, e.AfterTurn, func(task func()) error { return errOf(e.Schedule(0, task)) },
	} {
		var again func()
		again = func() {
			if err := queue(again); err != nil {
				assert.ErrorIs(t, err, executor.ErrShutdown)
				refusals.Add(1)
			}
		}
		again()
	}
	report := reportOf(t, e.ShutdownGracefully(0, time.Millisecond))
	assert.True(t, report.TimedOut)
	assert.Equal(t, 3, int(refusals.Load())+report.CanceledTimers)
}

func TestRepeatingTimersKeepTheirSchedules(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		other, start := newExecutor(t, executor.Config{}), e.Now()
		var rate, delay journal[time.Duration]
		slow := func(log *journal[time.Duration]) func() {
			return func() {
				log.add(time.Since(start))
				time.Sleep(3 * time.Nanosecond)
			}
		}
		require.NoError(t, errOf(e.ScheduleAtFixedRate(5, 10, slow(&rate))))
		require.NoError(t, errOf(other.ScheduleWithFixedDelay(5, 10, slow(&delay))))
		pass(34)
		assert.Equal(t, []time.Duration{5, 15, 25}, rate.all())
		assert.Equal(t, []time.Duration{5, 18, 31}, delay.all())
	})
}
