// Package thread gives a goroutine an operating-system thread of its own, with a name and a CPU affinity.
package thread

import "runtime"

// Lock calls run on a goroutine that is locked to a thread. That is the calling goroutine, unless it is on the
// process's main thread: ps and pkill know the process by that thread's name, and the runtime can never end it.
// The thread is locked when run starts, and ends with the goroutine unless run unlocks it.
func Lock(run func()) {
	runtime.LockOSThread()
	if !isMain() {
		run()
		return
	}
	// Stay on the main thread until the other goroutine has settled elsewhere.
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(locked)
		run()
	}()
	<-locked
	runtime.UnlockOSThread()
}
