//go:build linux

// Bench measures eddy beside its peers, and says which of its targets it meets. Run it in its own directory, on a
// machine that is otherwise idle:
//
//	go run .
//
// ../docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/eddy/eddy/bench/internal/report"
)

type options struct {
	scenarios, subjects pattern
	rounds              int
	duration            time.Duration
	profiles            string
	write, list         bool
}

// A pattern is a regular expression that ignores case. The zero value matches everything.
type pattern struct{ re *regexp.Regexp }

func (p *pattern) set(s string) (err error) {
	p.re, err = regexp.Compile("(?i)" + strings.TrimSpace(s))
	return err
}

func (p *pattern) match(s string) bool { return p.re == nil || p.re.MatchString(s) }

func main() {
	ctx, stop := context.Background(), func() {}
	if !isWorker(os.Args[1:]) {
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	}
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string, usage io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.Func("run", "run only the scenarios that match this `regexp`", o.scenarios.set)
	flags.Func("subjects", "run only the subjects that match this `regexp`", o.subjects.set)
	flags.IntVar(&o.rounds, "rounds", 5, "measurements of each subject; a scenario without targets gets half, rounded up")
	flags.DurationVar(&o.duration, "duration", 400*time.Millisecond, "length of a measurement; some scenarios take a multiple")
	flags.StringVar(&o.profiles, "cpuprofile", "", "write a CPU profile of each of eddy's processes to this `directory`")
	flags.BoolVar(&o.write, "write", false, "put the results in "+pageFile+", and draw "+chartFile)
	flags.BoolVar(&o.list, "list", false, "list the scenarios and their subjects")
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: select scenarios with -run", flags.Arg(0))
	case o.rounds < 1 || o.duration <= 0:
		return o, errors.New("-rounds and -duration must be positive")
	case o.write && o.profiles != "":
		return o, errors.New("-write cannot go with -cpuprofile, which slows eddy down")
	default:
		return o, nil
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	if isWorker(args) {
		return work(args[1], os.Stdin, out)
	}
	o, err := parse(args, progress)
	if err != nil {
		return err
	}
	all := scenarios()
	if o.list {
		for _, s := range all {
			fmt.Fprintf(out, "%-14s %s\n%14s %s\n", s.Name, s.Title, "", strings.Join(s.subjects, "; "))
		}
		return nil
	}
	if o.write {
		if _, err := fillPage(pageFile, ""); err != nil { // before the minutes of measuring, not after
			return err
		}
	}
	h, err := newHarness(o, progress)
	if err != nil {
		return err
	}
	defer os.RemoveAll(h.dir)

	tables, err := h.runAll(ctx, all)
	if tables == nil {
		return err
	}
	fmt.Fprintf(out, "\n%s\n\n%s%s", machine(), report.Figures(tables), report.Targets(tables))
	if o.write && ctx.Err() == nil {
		err = errors.Join(err, publish(pageFile, chartFile, tables, describe(ctx, o, args)))
	}
	return err
}
