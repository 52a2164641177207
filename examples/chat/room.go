package main

import (
	"context"
	"slices"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// A room is the state of an actor. Its messages run one at a time, so all members see the same lines in the same
// order, whichever loops they are on.
type room struct {
	name    string
	members []*loop.Conn
}

func (r *room) enter(c *loop.Conn, nick string) {
	r.members = append(r.members, c)
	r.say("* " + nick + " joined")
}

func (r *room) leave(c *loop.Conn, nick string) {
	r.members = slices.DeleteFunc(r.members, func(member *loop.Conn) bool { return member == c })
	r.say("* " + nick + " left")
}

func (r *room) say(text string) {
	line := []byte("[" + r.name + "] " + text + "\n")
	for _, member := range r.members {
		send(member, line)
	}
}

// A directory opens a room at the first message for its name, and closes it once it has been empty for a second.
type directory = executor.Directory[room]

func newDirectory(s executor.Service) (*directory, error) {
	return executor.NewDirectory(s, executor.DirectoryConfig[room]{
		Init: func(_ context.Context, name string, _ *executor.Actor[room]) (*room, error) {
			return &room{name: name}, nil
		},
		IdleTimeout: time.Second,
		InUse:       func(r *room) bool { return len(r.members) > 0 },
	})
}
