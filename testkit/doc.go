// Package testkit tests code that runs on executors and loops, under plain go test, with no real time and no sockets.
//
// A [Sim] runs the production executor, loop and connection code one callback at a time, on a virtual clock and a
// simulated network. [New] gives one fixed order. [Explore] runs a test many times, each in another order that the
// library's guarantees allow; when a run fails, it shrinks the choices that led there and prints what led to
// it and a command that replays it. [Sim.RunFaults] crashes hosts and breaks links. [Peer] and [Feed] test one [loop.Handler] alone.
//
// [Config.Races] finds data races between executors, and [Config.Bubble] lets ordinary Go, such as net/http, take part.
// The manual is docs/testing.md.
package testkit
