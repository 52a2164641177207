// Package promise provides futures whose listeners run on an executor.
//
// A [Promise] is the side that produces a result, and its [Future] is the side that receives it. A future
// completes once, with a value or an error. Code on an executor adds a listener with [Future.OnComplete];
// a routine, and any other goroutine, may also wait in [Future.Await].
//
// Listeners run once each, in the order added, on the future's executor. They are always queued, never called
// from inside the call that completes the future, so a chain of any length runs on a small stack. They are never
// lost: once the executor has terminated, they run in order on a goroutine started for them.
//
// [Map], [Then], [Recover] and [Catch] derive one future from another; canceling the result also tries to cancel
// what it waits on. [All], [Any], [Race] and [Settled] combine many, and never cancel them.
//
// Everything here may be called from any goroutine.
package promise
