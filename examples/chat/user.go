package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

const (
	maxLine    = 4 << 10
	maxBacklog = 1 << 20 // bytes that may wait for one client
	maxName    = 32
	help       = "* the commands are /nick NAME, /join ROOM and /quit, and a name is one word of up to 32 bytes\n"
)

// A user belongs to its connection's loop.
type user struct {
	conn  *loop.Conn
	rooms *directory
	nick  string
	room  string
}

var users loop.Key[*user]

func listen(loops *group.Loops, addr string, rooms *directory) (*group.Listener, error) {
	server := group.Server{Workers: loops, Handler: handler(rooms), Conn: loop.ConnConfig{MaxOutput: maxBacklog}}
	return server.Listen("tcp", addr)
}

func handler(rooms *directory) *loop.Handler {
	var guests atomic.Int64
	return &loop.Handler{
		OnOpen: func(c *loop.Conn) {
			u := &user{conn: c, rooms: rooms, nick: fmt.Sprint("guest", guests.Add(1))}
			users.Set(c, u)
			u.enter("lobby")
		},
		OnData:     loop.Lines(maxLine, func(c *loop.Conn, line []byte) { users.Get(c).typed(string(line)) }),
		OnShutdown: func(c *loop.Conn) { send(c, []byte("* the server is shutting down\n")) },
		OnClose:    func(c *loop.Conn, _ error) { users.Get(c).leave() },
	}
}

// send never waits. It drops a client that has fallen too far behind, as a room does.
func send(c *loop.Conn, line []byte) {
	if _, err := c.WriteShared(line); errors.Is(err, loop.ErrOutputLimit) {
		c.Abort(err)
	}
}

func (u *user) typed(line string) {
	line = plain(line)
	words := strings.Fields(line)
	if len(words) == 0 {
		return
	}
	named := len(words) == 2 && len(words[1]) <= maxName
	switch command := strings.ToLower(words[0]); {
	case command[0] != '/':
		u.say(u.nick + ": " + strings.TrimSpace(line))
	case command == "/nick" && named:
		u.say("* " + u.nick + " is now " + words[1])
		u.nick = words[1]
	case command == "/join" && named:
		u.leave()
		u.enter(strings.ToLower(words[1]))
	case command == "/quit":
		_ = u.conn.Close() // OnClose leaves the room
	default:
		send(u.conn, []byte(help))
	}
}

func (u *user) say(text string) { u.tell(func(r *room) { r.say(text) }) }

func (u *user) enter(name string) {
	c, nick := u.conn, u.nick // a message runs on the room's loop, and must not touch u
	u.room = name
	u.tell(func(r *room) { r.enter(c, nick) })
}

func (u *user) leave() {
	c, nick := u.conn, u.nick
	_ = u.rooms.Tell(u.room, func(r *room) { r.leave(c, nick) }) // refused only once the loops have closed
}

// tell reads no more from the user until the room has dealt with msg. So a flood cannot fill the room's mailbox, and
// the end of input is not seen before the last line has come back.
func (u *user) tell(msg func(*room)) {
	c := u.conn
	c.PauseRead()
	err := u.rooms.Tell(u.room, func(r *room) {
		msg(r)
		c.ResumeRead()
	})
	if err != nil {
		c.Abort(err)
	}
}
