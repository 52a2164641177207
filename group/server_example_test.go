package group_test

import (
	"context"
	"io"
	"net"
	"os"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func ExampleServer() {
	boss, err := group.NewLoops(1, loop.Config{})
	exitOn(err)
	workers, err := group.NewLoops(2, loop.Config{Executor: executor.Config{Name: "worker"}})
	exitOn(err)
	greet := &loop.Handler{OnOpen: func(c *loop.Conn) {
		_, _ = c.WriteString("hello from " + c.Loop().Name() + "\n")
		_ = c.Close()
	}}
	ln, err := group.Server{Boss: boss, Workers: workers, Handler: greet}.Listen("tcp", "127.0.0.1:0")
	exitOn(err)

	for range 2 {
		nc, err := net.Dial("tcp", ln.Addr().String())
		exitOn(err)
		_, err = io.Copy(os.Stdout, nc)
		exitOn(err)
		exitOn(nc.Close())
	}
	exitOn(boss.Shutdown(context.Background()))
	exitOn(workers.Shutdown(context.Background()))
	// Output:
	// hello from worker-0
	// hello from worker-1
}
