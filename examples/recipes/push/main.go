// Push sends each line that a client writes to every client, on two loops.
package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

const maxLine, maxQueued, maxClients = 1024, 256, 1000

type outboxes map[*loop.Conn]*executor.Queue[string]

type hub struct {
	loops   *group.Loops
	clients *executor.Local[outboxes] // Each loop has its own, so there is no lock.
}

func listen(loops *group.Loops, addr string) (*group.Listener, error) {
	h := hub{loops, executor.NewLocal(func(*executor.Executor) outboxes { return outboxes{} })}
	return group.Server{Workers: loops, Handler: loop.Serve(h.serve), MaxConns: maxClients}.Listen("tcp", addr)
}

func (h hub) serve(ctx context.Context, nc net.Conn) error {
	e, c := executor.Current(), loop.ConnOf(nc)
	outbox, err := executor.NewQueue[string](e, maxQueued)
	if err != nil {
		return err
	}
	defer outbox.Drain() // What a client leaves behind would fail a later shutdown.
	h.clients.Get()[c] = outbox

	scope := executor.NewScope(ctx, e, 0)
	scope.Async(func(ctx context.Context) error { return write(ctx, nc, outbox) })
	scope.Async(func(ctx context.Context) error {
		defer outbox.Close() // The writer sends what is left, and returns.
		defer delete(h.clients.Get(), c)
		return h.read(ctx, nc)
	})
	return scope.Wait()
}

func (h hub) read(ctx context.Context, nc net.Conn) error {
	in := bufio.NewReaderSize(nc, maxLine)
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return unlessEnded(err)
		}
		text := string(line)
		if _, err := executor.Each(h.loops, func() (struct{}, error) { h.push(text); return struct{}{}, nil }).Await(ctx); err != nil {
			return err
		}
	}
}

// push never waits, so a client that falls behind is dropped, and slows nobody.
func (h hub) push(line string) {
	for c, outbox := range h.clients.Get() {
		if err := outbox.TryPut(line); err != nil {
			c.Abort(err)
		}
	}
}

func write(ctx context.Context, nc net.Conn, outbox *executor.Queue[string]) error {
	for {
		line, err := outbox.Take(ctx)
		if err != nil {
			return unlessEnded(err)
		}
		if _, err := io.WriteString(nc, line); err != nil {
			return err
		}
	}
}

// unlessEnded keeps the ordinary end of one routine from canceling the other.
func unlessEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, executor.ErrShutdown) {
		return nil
	}
	return err
}

func main() {
	loops, err := group.NewLoops(2, loop.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ln, err := listen(loops, "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	log.Print("listening on ", ln.Addr())
	<-signaled.Done()
	stop()
	log.Print("shutting down")
	if _, err := loops.ShutdownGracefully(0, time.Minute).Await(context.Background()); err != nil {
		log.Fatal(err)
	}
}
