// Restart is an HTTP server that replaces itself with a new process, and refuses or cuts no request meanwhile.
//
//	go build ./examples/restart && ./restart [-addr 127.0.0.1:8081] &
//	curl 127.0.0.1:8081; kill -HUP %1; curl 127.0.0.1:8081
//
// SIGHUP starts the program's file again and hands it the listening socket. Once the new process is accepting, the old
// one finishes its requests and exits. If the new one fails to start, the old one goes on. SIGINT or SIGTERM finishes
// the requests and exits.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

// inherited, in the environment, says that descriptor 3 is the socket, and 4 a pipe to the process that is handing over.
const inherited = "RESTART_INHERITED"

func main() {
	addr := flag.String("addr", "127.0.0.1:8081", "`host:port` to listen on")
	flag.Parse()
	if err := run(*addr); err != nil {
		log.Fatal(err)
	}
}

func run(addr string) (err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, os.Interrupt, syscall.SIGTERM)
	loops, err := group.NewLoops(0, loop.Config{})
	if err != nil {
		return err
	}
	defer func() { // listen may fail when it has accepted requests already
		_, shutdownErr := loops.ShutdownGracefully(0, 30*time.Second).Await(context.Background())
		err = errors.Join(err, shutdownErr)
	}()
	ln, err := listen(group.Server{Workers: loops, Handler: handler()}, addr)
	if err != nil {
		return err
	}
	log.Printf("process %d is listening on %v", os.Getpid(), ln.Addr())

	for <-signals == syscall.SIGHUP {
		if err = handOver(ln); err == nil {
			break
		}
		log.Print("still serving, since the restart failed: ", err)
	}
	_, err = ln.Drain(30 * time.Second).Await(context.Background())
	if err == nil {
		log.Printf("process %d has finished its requests", os.Getpid())
	}
	return err
}

func listen(server group.Server, addr string) (*group.Listener, error) {
	if os.Getenv(inherited) == "" {
		return server.Listen("tcp", addr)
	}
	socket, parent := os.NewFile(3, "socket"), os.NewFile(4, "parent")
	defer socket.Close()
	defer parent.Close()
	nl, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	ln, err := server.Adopt(nl)
	if err == nil {
		_, err = parent.WriteString("ready")
	}
	return ln, err
}

// handOver returns nil once a new process is accepting on ln's socket.
func handOver(ln *group.Listener) error {
	files, err := ln.Files()
	if err != nil {
		return err
	}
	defer files[0].Close()
	news, tell, err := os.Pipe()
	if err != nil {
		return err
	}
	defer news.Close()
	child := exec.Command(os.Args[0], os.Args[1:]...)
	child.Env, child.Stderr, child.ExtraFiles = append(os.Environ(), inherited+"=1"), os.Stderr, []*os.File{files[0], tell}
	if err := errors.Join(child.Start(), tell.Close(), news.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		return err
	}
	if _, err := news.Read(make([]byte, len("ready"))); err != nil {
		_ = child.Process.Kill() // it may have exited
		return fmt.Errorf("the new process never became ready: %w", errors.Join(err, child.Wait()))
	}
	return nil
}
