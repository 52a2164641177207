// Jobs is a small service that keeps track of how large some directories are.
//
//	go run ./examples/jobs [-every 2s] [-timeout 5s] [directory ...]
//
// Repeating timers start the scans and print summaries. A scan blocks, so it runs in a pool, under a timeout and
// with retries. SIGINT or SIGTERM lets the scans under way finish, and exits 0; a second signal ends it at once.
package main

import (
	"context"
	"flag"
	"io/fs"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if err := run(ctx, configure(os.Args[1:])); err != nil {
		log.Fatal(err)
	}
}

func configure(args []string) config {
	cfg := config{measure: sizeOf, log: log.New(os.Stdout, "", log.Ltime)}
	flags := flag.NewFlagSet("jobs", flag.ExitOnError)
	flags.DurationVar(&cfg.every, "every", 2*time.Second, "time between two scans of a directory")
	flags.DurationVar(&cfg.timeout, "timeout", 5*time.Second, "time limit for one attempt at a scan")
	_ = flags.Parse(args) // it exits on an error
	if cfg.dirs = flags.Args(); len(cfg.dirs) == 0 {
		cfg.dirs = []string{"."}
	}
	return cfg
}

// sizeOf returns the bytes in the regular files under dir.
func sizeOf(ctx context.Context, dir string) (size int64, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type().IsRegular() {
			info, err := entry.Info()
			if err != nil {
				return err
			}
			size += info.Size()
		}
		return ctx.Err()
	})
	return size, err
}
