// Package group makes many executors or event loops work as one.
//
// A [Group] hands each task or timer to the member that its chooser picks, so it promises no order between them.
// Work that needs order, or shares state, belongs on one member: keep the result of [Group.Next], or let a key
// pick it with [Group.Index]. The members shut down together, when all of them are quiet at once.
//
// [Loops] is a group of event loops, and a [Server] spreads the connections that it accepts over one.
//
// Everything here may be called from any goroutine.
package group
