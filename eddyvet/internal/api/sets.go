package api

import (
	"go/types"
	"slices"
)

// A Set is some names of eddy's API. A test checks that each exists.
type Set []string

// Has reports whether obj, which may be nil, is in the set.
func (s Set) Has(obj types.Object) bool { return slices.Contains(s, Eddy(obj)) }

// sets has every Set, for the test.
var sets []Set

func set(names ...string) Set {
	sets = append(sets, names)
	return names
}

// These are the calls that wait. Shutdown and Listen are not among them: both are legal in a callback, and the source does
// not show whether they suspend a routine.
var (
	// Awaits suspend a routine, and fail with ErrWouldBlock in any other callback.
	Awaits = set("promise.Future.Await", "executor.Receive", "executor.WaitDone", "executor.Yield", "executor.Scope.Wait",
		"executor.Scope.WaitForRoom", "executor.Block", "executor.Select", "executor.Queue.Put", "executor.Queue.Take",
		"executor.Mutex.Lock", "executor.Semaphore.Acquire", "executor.Semaphore.AcquireAt",
		"scheduled.RetryFunc", "loop.Loop.DialContext")

	// Suspends may suspend a routine, and are legal in any other callback.
	Suspends = set("executor.Batcher.Add", "executor.Batcher.AddWeighted", "executor.Batcher.Flush", "executor.Batcher.Close")

	// WouldBlock is the error of a wait in a callback.
	WouldBlock = set("promise.ErrWouldBlock")
)

// These are about futures.
var (
	// Await is the wait for a future.
	Await = set("promise.Future.Await")

	// Futures are the types that have an executor for their listeners.
	Futures = set("promise.Future", "promise.Promise")

	// ListenerExecutor is the type of a parameter that gives a future its executor.
	ListenerExecutor = set("promise.Executor")

	// Complete return a future that is complete.
	Complete = set("promise.Resolved", "promise.Rejected")

	// Completions are the calls after which a caller can know that a future is complete.
	Completions = set("promise.Future.IsDone", "promise.Future.Done", "promise.Future.Result", "promise.Future.Cancel",
		"promise.Promise.Resolve", "promise.Promise.Reject", "promise.Promise.Complete")

	// Done is the channel of a future.
	Done = set("promise.Future.Done")

	// Terminations return a future whose listeners run once the executor has gone.
	Terminations = set(
		"executor.Executor.Terminated", "executor.Executor.ShutdownGracefully", "executor.Executor.ShutdownNow",
		"executor.Service.Terminated", "executor.Service.ShutdownGracefully",
		"group.Group.Terminated", "group.Group.ShutdownGracefully", "group.Group.ShutdownNow",
		"group.PerChannel.Terminated", "group.PerChannel.ShutdownGracefully", "group.PerChannel.ShutdownNow")
)

// These are about connections and holds.
var (
	// Views return a connection or a listener whose calls suspend a routine.
	Views = set("loop.Conn.NetConn", "loop.Loop.DialContext", "loop.PacketConn.NetPacketConn", "group.Server.NetListener")

	// Holds return a release function first.
	Holds = set("executor.Executor.Hold", "loop.Conn.Hold")

	// ConnHold is the hold that also ends with its connection.
	ConnHold = set("loop.Conn.Hold")

	// Closes end a connection.
	Closes = set("loop.Conn.Close", "loop.Conn.Abort")

	// PerChannel are the ways to give a channel a loop of its own.
	PerChannel = set("group.NewPerChannel", "group.PerChannel")

	// SharedLoops are the calls and fields that put a handler on a loop with others.
	SharedLoops = set("loop.Loop.Listen", "loop.Loop.Dial", "loop.Loop.ListenPacket", "loop.Loop.DialPacket",
		"group.Loops.Dial", "group.Server.Handler")

	// Keepers keep an argument after they have returned.
	Keepers = set("promise.Promise.Resolve", "promise.Promise.Complete", "promise.Resolved", "executor.Batcher.Add",
		"executor.Batcher.AddWeighted", "executor.Queue.TryPut", "loop.Key.Set")

	// ConnState returns what a connection keeps between its callbacks.
	ConnState = set("loop.Key.Get")
)

var (
	// InLoop tells a function that is called from both sides which side it is on.
	InLoop = set("executor.Executor.InLoop", "promise.Executor.InLoop")

	// OptionTypes are functions that a user cannot write.
	OptionTypes = set("scheduled.Option", "group.Option")
)
