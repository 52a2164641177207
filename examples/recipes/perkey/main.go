// Perkey keeps a count for each user, which it loads at the first visit and saves within 10 s of each.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func newVisits(s executor.Service, dir string) (*executor.Directory[int], error) {
	file := func(user string) string { return filepath.Join(dir, url.QueryEscape(user)) }
	return executor.NewDirectory(s, executor.DirectoryConfig[int]{
		SaveEvery: 10 * time.Second,
		MaxLive:   100_000,
		Init: func(ctx context.Context, user string, _ *executor.Actor[int]) (*int, error) {
			return executor.Block(ctx, func(context.Context) (*int, error) {
				text, err := os.ReadFile(file(user) + ".txt")
				if errors.Is(err, fs.ErrNotExist) {
					return new(0), nil
				}
				n, parseErr := strconv.Atoi(string(text))
				return &n, cmp.Or(err, parseErr)
			})
		},
		Save: func(ctx context.Context, user string, n *int) error {
			text := strconv.Itoa(*n)
			_, err := executor.Block(ctx, func(context.Context) (struct{}, error) {
				return struct{}{}, replace(file(user)+".txt", file(user)+".new", text)
			})
			return err
		},
	})
}

// replace leaves the old text or the new at path, even after a power cut.
func replace(path, temporary, text string) error {
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	err = errors.Join(err, f.Sync(), f.Close())
	if err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

func run(dir string, users ...string) (err error) {
	cpus, err := group.NewExecutors(0, executor.Config{})
	if err != nil {
		return err
	}
	defer func() { // It saves every count, after an error too, and fails if a save does.
		_, shutdownErr := cpus.ShutdownGracefully(0, time.Minute).Await(context.Background())
		err = errors.Join(err, shutdownErr)
	}()
	visits, err := newVisits(cpus, dir)
	if err != nil {
		return err
	}
	for _, user := range users {
		n, err := executor.AskKey(visits, user, func(n *int) (int, error) { *n++; return *n, nil }).Await(context.Background())
		if err != nil {
			return err
		}
		fmt.Println("visit", n, "of", user)
	}
	return nil
}

func main() {
	dir, err := os.MkdirTemp("", "visits")
	if err == nil {
		err = errors.Join(run(dir, "ann", "bob", "ann"), run(dir, "ann"), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}
