// Package loop is an executor that also does network I/O.
//
// A [Loop] has all that an [executor.Executor] has, and waits in a poller. A [Channel] registered with it has its
// callbacks run there, one at a time with the loop's tasks and timers, so the state they share needs no lock:
//
//   - a [Conn] is a stream, made by [Loop.Dial], [Adopt], [AdoptFile] or a listener, and served by a [Handler];
//   - a [Listener] accepts connections;
//   - a [PacketConn] carries datagrams;
//   - a [Descriptor] reports when any pollable descriptor is ready.
//
// No method of a channel blocks, and any goroutine may call it. None runs a callback either: a method notes what is
// wanted, and the loop sees to it by the end of its turn. So callbacks never nest, and all that a turn writes to a
// connection goes out in one system call.
//
// [Serve] is the other way to handle a connection: as straight-line code on a [net.Conn], in a routine that is
// suspended while it waits.
//
// Errors are those of package net, for [errors.Is] and [errors.As].
package loop
