package main

import (
	"context"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// A room is the state of an actor. All its members see the same lines in the same order, whichever loops they are on.
// One that falls too far behind is dropped, rather than left with a hole in what it sees.
type room struct {
	name    string
	members *loop.Broadcast
}

func openRoom(_ context.Context, name string, _ *executor.Actor[room]) (*room, error) {
	members, err := loop.NewBroadcast(loop.BroadcastConfig{})
	return &room{name, members}, err
}

func (r *room) enter(c *loop.Conn, nick string) {
	_ = r.members.Add(c) // if it has closed since, its leave is on the way
	r.say("* " + nick + " joined")
}

func (r *room) leave(c *loop.Conn, nick string) {
	r.members.Remove(c)
	r.say("* " + nick + " left")
}

func (r *room) say(text string) { r.members.Send([]byte("[" + r.name + "] " + text + "\n")) }

// A directory opens a room at the first message for its name, and closes it once it has been empty for a second.
type directory = executor.Directory[room]

func newDirectory(s executor.Service) (*directory, error) {
	return executor.NewDirectory(s, executor.DirectoryConfig[room]{
		Init:        openRoom,
		IdleTimeout: time.Second,
		InUse:       func(r *room) bool { return r.members.Len() > 0 },
	})
}
