// Package netpoll waits for descriptors to be ready, and does I/O on them without blocking. It is useful without
// the rest of eddy.
//
// A [Poller] is level-triggered: it reports a descriptor for as long as it is ready. Each registration has a
// [Token] that is never given out again, so an event for a closed descriptor cannot reach its successor.
//
// An [FD] is a non-blocking descriptor. Its calls return [ErrAgain] where they would have blocked, and are made
// again if a signal interrupts them.
//
// On a platform with neither epoll nor kqueue, or with the build tag eddy_portable, [New] fails with
// [errors.ErrUnsupported] and FD has no methods.
package netpoll
