// Package executor runs tasks and timers one at a time, in order, on a goroutine locked to a thread.
//
// State that only one [Executor] touches needs no lock. Give the executor work with [Executor.Execute], [Submit]
// or a timer, keep its tasks short, and hand whatever blocks to [Go]. Work that waits is a routine, which [Async]
// starts. An [Actor] wraps such state in a type, and a [Directory] has one for each key. [Cron] runs a job by the wall
// clock, and a [Batcher] collects items to flush together.
//
// Accepted work is never lost: a task for which Execute returned nil runs exactly once, through panics in other
// tasks and through shutdown, unless [Executor.ShutdownNow] is asked to drop it.
//
// # A turn
//
// The goroutine starts with the first work, and repeats these phases, each of them bounded:
//
//  1. wait: spin briefly if that has been paying, then sleep until there is work or a timer is due
//  2. I/O: serve the channels that are ready (event loops only)
//  3. timers: run those that were due when the wait ended
//  4. tasks: run those that were queued when the phase began, for up to 2 ms
//  5. end of turn: run the [Executor.AfterTurn] tasks; after the first 64, for up to 2 ms
//  6. flush: send what the turn wrote (event loops only)
//  7. shutdown check
//
// While the other phases have nothing to do they are skipped, so a task that queues the next costs little.
//
// # Shutdown
//
// [Executor.ShutdownGracefully] lets the executor work on until it has been idle for a quiet period, or until
// a timeout. Then it is [Closed]: it refuses new work, finishes what it accepted, and is [Terminated].
//
// # Threads
//
// Everything here may be called from any goroutine. An executor works inside a testing/synctest bubble.
// The runtime does not let an [iter.Pull] iterator cross between a thread-locked goroutine and any other, so
// create and use such an iterator on one side only, or set [Config.Unlocked].
package executor
