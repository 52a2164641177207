// Journal writes lines to a file in batches, and closes the file after the last batch.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/promise"
)

// newJournal takes over file, and a shutdown of g closes it.
func newJournal(g *group.Group[*executor.Executor], file io.WriteCloser) (*executor.Batcher[string], error) {
	// This comes before the batcher, so it runs after the last flush.
	if _, err := g.OnStop(func(context.Context) error { return file.Close() }); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return executor.NewBatcher(g, executor.BatcherConfig{MaxAge: time.Second}, func(ctx context.Context, lines []string) error {
		_, err := executor.Block(ctx, func(context.Context) (int, error) { return fmt.Fprintln(file, strings.Join(lines, "\n")) })
		return err
	})
}

func run(file io.WriteCloser, lines ...string) (err error) {
	cpus, err := group.NewExecutors(0, executor.Config{})
	if err != nil {
		return err
	}
	var written []*promise.Future[struct{}]
	defer func() { // It fails if any flush does, or the close.
		_, shutdownErr := cpus.ShutdownGracefully(0, time.Minute).Await(context.Background())
		_, writeErr := promise.All(nil, written...).Await(context.Background())
		err = errors.Join(err, shutdownErr, writeErr)
	}()
	journal, err := newJournal(cpus, file)
	if err != nil {
		return err
	}
	for _, line := range lines {
		written = append(written, journal.Add(context.Background(), line))
	}
	return nil
}

func main() {
	if err := run(os.Stdout, "ann has paid", "bob has paid"); err != nil {
		log.Fatal(err)
	}
}
