// Package scheduled provides the timers of an executor, and what is built on them: [Sleep], [Timeout] and [Retry].
// For the time of day there are [SleepUntil] and [Calendar].
//
// Executors, loops and groups are all a [Scheduler]. A timer's task runs on the executor that it was scheduled
// on, so it may touch that executor's state without a lock.
//
// Time is monotonic, and a timer never fires early. Timers that are due together run in deadline order, and equal
// deadlines in the order scheduled. A negative delay is zero, and a huge one saturates.
//
// Everything here may be called from any goroutine.
package scheduled
