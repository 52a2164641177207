// Errgroup shows an executor among goroutines that golang.org/x/sync/errgroup runs. They share its state with no lock,
// and it ends with them.
//
//	go run ./errgroup
//
// From inside an executor, use an executor.Scope, or call the group's Wait through executor.Block.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eddy/eddy/executor"
)

// countWords fetches the pages, each on a goroutine, and counts their words on an executor.
func countWords(ctx context.Context, pages []string, fetch func(context.Context, string) (string, error)) (map[string]int, error) {
	e, err := executor.New(executor.Config{})
	if err != nil {
		return nil, err
	}
	counts := map[string]int{} // only e touches it
	g, ctx := errgroup.WithContext(ctx)
	for _, page := range pages {
		g.Go(func() error {
			text, err := fetch(ctx, page)
			if err != nil {
				return err
			}
			_, err = executor.Submit(e, func() (struct{}, error) {
				for word := range strings.FieldsSeq(text) {
					counts[word]++
				}
				return struct{}{}, nil
			}).Await(ctx)
			return err
		})
	}
	err = g.Wait()
	_, shutdownErr := e.ShutdownGracefully(0, time.Minute).Await(context.WithoutCancel(ctx))
	return counts, errors.Join(err, shutdownErr)
}

func main() {
	fetch := func(_ context.Context, page string) (string, error) { return "page " + page, nil }
	counts, err := countWords(context.Background(), []string{"one", "two"}, fetch)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(counts)
}
