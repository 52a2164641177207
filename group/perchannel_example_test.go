package group_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
)

func ExamplePerChannel() {
	ctx := context.Background()
	g, err := group.NewPerChannel(100, loop.Config{})
	exitOn(err)
	jobs := make(chan string)
	_, err = g.Listen("local", "jobs", &loop.Handler{
		OnData: loop.Lines(1024, func(_ *loop.Conn, line []byte) {
			jobs <- string(line) // blocks this connection only
		}),
	}, loop.ConnConfig{})
	exitOn(err)

	client, err := loop.New(loop.Config{})
	exitOn(err)
	c, err := client.Dial(ctx, "local", "jobs", nil, loop.ConnConfig{}).Await(ctx)
	exitOn(err)
	_, err = c.WriteString("resize\n")
	exitOn(err)

	fmt.Println(<-jobs, g.Len())
	exitOn(errors.Join(client.Shutdown(ctx), g.Shutdown(ctx)))
	// Output: resize 1
}
