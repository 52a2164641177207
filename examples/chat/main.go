// Chat is a chat server for a plain terminal.
//
//	go run ./examples/chat [-addr 127.0.0.1:7009]
//	nc 127.0.0.1 7009
//
// A line goes to everybody in the room, unless it is /nick NAME, /join ROOM or /quit. Clients are spread over a group
// of loops, and each room is an actor on one of them. Control characters are not passed on, in lines or in names.
//
// A stalled client delays nobody: once 1 MiB waits for it, it is dropped. So is one that sends a line of more than
// 4 KiB. SIGINT or SIGTERM tells everybody, and serves them until they are quiet. If that takes more than 5 s, the
// program cuts them off and exits 1.
package main

import (
	"flag"
	"log"

	"github.com/eddy/eddy/examples/internal/serve"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:7009", "`host:port` to listen on")
	flag.Parse()
	if err := run(*addr); err != nil {
		log.Fatal(err)
	}
}

func run(addr string) error {
	loops, err := group.NewLoops(0, loop.Config{})
	if err != nil {
		return err
	}
	defer loops.ShutdownNow() // in case of an early return
	rooms, err := newDirectory(loops)
	if err != nil {
		return err
	}
	ln, err := listen(loops, addr, rooms)
	if err != nil {
		return err
	}
	return serve.UntilSignal(ln.Addr(), loops)
}
