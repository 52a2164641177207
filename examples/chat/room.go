package main

import (
	"slices"
	"sync"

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

// A directory has the rooms that are in use. Every loop looks rooms up, so it has a lock; what is said in a room
// never comes here.
type directory struct {
	executors executor.Service

	mu    sync.Mutex
	rooms map[string]*listing
}

type listing struct {
	*executor.Actor[room]
	name  string
	users int
}

func newDirectory(executors executor.Service) *directory {
	return &directory{executors: executors, rooms: map[string]*listing{}}
}

// acquire opens the room if nobody is using it.
func (d *directory) acquire(name string) *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rooms[name] == nil {
		open := func(*executor.Actor[room]) *room { return &room{name: name} }
		d.rooms[name] = &listing{Actor: executor.NewActor(d.executors, open, executor.ActorConfig{}), name: name}
	}
	d.rooms[name].users++
	return d.rooms[name]
}

// release closes the room after its last user. The messages that it has been sent still run.
func (d *directory) release(l *listing) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(d.rooms, l.name)
		l.Stop()
	}
}
