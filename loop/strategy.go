package loop

import "time"

// A SelectStrategy is asked over and over, on a loop that has had nothing to do for idle, whether to poll once more.
// When it says no, the loop sleeps. Polling answers sooner, and costs a CPU. A strategy that panics is reported and
// not asked again.
//
// It runs on the loop, and may do what a task may: set a timer, queue a task, write to a channel or close one.
// Whatever it then answers, the loop does not sleep through that work.
type SelectStrategy func(idle time.Duration) (keepPolling bool)

// Block is the [SelectStrategy] that sleeps at once.
func Block(time.Duration) bool { return false }

// BusyPoll is the [SelectStrategy] that never sleeps.
func BusyPoll(time.Duration) bool { return true }

// SpinThenBlock returns the [SelectStrategy] that polls for d, and then sleeps.
func SpinThenBlock(d time.Duration) SelectStrategy {
	return func(idle time.Duration) bool { return idle < d }
}
