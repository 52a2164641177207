// Twins keeps the latest readings of many devices, with an actor for each device that is active.
//
//	printf 'boiler temperature 71.5\nboiler pressure 1.2\n' | go run ./examples/twins [-dir twins]
//
// Each line is a device, a sensor and a number. Names are taken in lower case. A device's twin is loaded at its first
// line, and saved within 10 s of each. There is a report every night at 02:30.
//
// The end of input, SIGINT or SIGTERM saves every twin. If a line was refused or a twin could not be saved, the
// program says so and exits 1. If it is killed, it loses what was not yet saved.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func main() {
	dir := flag.String("dir", "twins", "`directory` for the devices' files")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := run(ctx, *dir, os.Stdin, log.New(os.Stdout, "", 0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, in io.Reader, out *log.Logger) error {
	g, err := group.NewExecutors(0, executor.Config{})
	if err != nil {
		return err
	}
	defer g.ShutdownNow() // in case of an early return
	db, err := newFiles(dir)
	if err != nil {
		return err
	}
	svc, err := newService(g, keptIn(db), out)
	if err != nil {
		return err
	}

	var failed atomic.Bool
	read := make(chan error, 1)
	go func() {
		lines := bufio.NewScanner(in)
		for n := 1; lines.Scan() && lines.Err() == nil && ctx.Err() == nil; n++ { // Scan also gives a line that an error has cut.
			if err := apply(svc, lines.Text(), out); err != nil {
				failed.Store(true)
				out.Printf("line %d: %v", n, err)
			}
		}
		read <- lines.Err()
	}()
	select {
	case err = <-read:
	case <-ctx.Done():
	}
	_, shutdownErr := g.ShutdownGracefully(0, time.Minute).Await(context.WithoutCancel(ctx))
	if failed.Load() {
		err = errors.Join(err, errors.New("not every line is in the store"))
	}
	return errors.Join(err, shutdownErr)
}

func apply(svc *service, line string, out *log.Logger) error {
	words := strings.Fields(strings.ToLower(strings.TrimPrefix(line, "\ufeff")))
	if len(words) == 0 {
		return nil
	}
	if len(words) != 3 {
		return fmt.Errorf("%q is not a device, a sensor and a number", line)
	}
	value, err := strconv.ParseFloat(words[2], 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is not a number", words[2])
	}
	version, err := svc.update(words[0], words[1], func(float64) float64 { return value }).Await(context.Background())
	if err == nil {
		out.Printf("%q is at version %d", words[0], version)
	}
	return err
}
