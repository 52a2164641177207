// Quickstart runs tasks, a future and a timer on a group of event loops, echoes a line over loopback, and shuts down.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	loops, err := group.NewLoops(2, loop.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, loops.Shutdown(ctx)) }() // it fails if it has to cut anything short

	for _, step := range []func(context.Context, *group.Loops, io.Writer) error{tasks, ticks, echo} {
		if err := step(ctx, loops, out); err != nil {
			return err
		}
	}
	return nil
}

// tasks shows that one loop runs its tasks in order, so what they share needs no lock.
func tasks(ctx context.Context, loops *group.Loops, out io.Writer) error {
	l, sum := loops.Next(), 0
	for i := 1; i <= 100; i++ {
		if err := l.Execute(func() { sum += i }); err != nil {
			return err
		}
	}
	heard := promise.New[struct{}](l)
	executor.Submit(l, func() (int, error) { return sum, nil }).OnComplete(func(sum int, err error) {
		fmt.Fprintln(out, "sum:", sum)
		heard.Complete(struct{}{}, err)
	})
	_, err := heard.Future().Await(ctx)
	return err
}

func ticks(ctx context.Context, loops *group.Loops, out io.Writer) error {
	third, count := promise.New[struct{}](nil), 0
	timer, err := loops.ScheduleAtFixedRate(0, 10*time.Millisecond, func() {
		if count++; count <= 3 {
			fmt.Fprintln(out, "tick", count)
		}
		if count == 3 {
			third.Resolve(struct{}{})
		}
	})
	if err != nil {
		return err
	}
	defer timer.Cancel()
	_, err = third.Future().Await(ctx)
	return err
}

func echo(ctx context.Context, loops *group.Loops, out io.Writer) error {
	server := group.Server{Workers: loops, Handler: &loop.Handler{
		OnData: func(c *loop.Conn, in []byte) int {
			_, _ = c.Write(in) // refused only if the connection is closing
			return len(in)
		},
	}}
	ln, err := server.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}

	client, err := loops.Dial(ctx, "tcp", ln.Addr().String(), &loop.Handler{
		OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
			fmt.Fprintf(out, "echo: %s\n", line)
			_ = c.Close()
		}),
	}, loop.ConnConfig{}).Await(ctx)
	if err != nil {
		return err
	}
	if _, err := client.WriteString("hello, eddy\n"); err != nil {
		return err
	}
	_, err = client.Closed().Await(ctx)
	return err
}
