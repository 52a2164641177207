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
	"github.com/eddy/eddy/promise"
)

func run(file io.WriteCloser, lines ...string) (err error) {
	defer func() { err = errors.Join(err, file.Close()) }() // This comes after the shutdown, and so after the last flush.
	e, err := executor.New(executor.Config{})
	if err != nil {
		return err
	}
	var written []*promise.Future[struct{}]
	defer func() { // It fails if any flush has.
		_, shutdownErr := e.ShutdownGracefully(0, time.Minute).Await(context.Background())
		_, writeErr := promise.All(nil, written...).Await(context.Background())
		err = errors.Join(err, shutdownErr, writeErr)
	}()
	journal, err := executor.NewBatcher(e, executor.BatcherConfig{MaxAge: time.Second}, func(ctx context.Context, lines []string) error {
		_, err := executor.Block(ctx, func(context.Context) (int, error) { return fmt.Fprintln(file, strings.Join(lines, "\n")) })
		return err
	})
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
