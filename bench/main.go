//go:build linux

// Bench measures eddy beside its peers, and says which of its targets it meets. Run it in its own directory, on a
// machine that is otherwise idle:
//
//	go run .                  # everything, in about ten minutes
//	go run . -write           # and put the results in ../docs/performance.md and performance.svg
//	go run . -list            # the scenarios and their subjects
//	go run . -run '^echo-256$' -subjects 'eddy|gnet' -rounds 9 -duration 1s
//	go run . -run pingpong -subjects eddy -rounds 1 -duration 3s -cpuprofile /tmp/profiles
//
// Progress goes to the standard error, and the tables to the standard output. A figure is the median of its rounds,
// and ± is half their range. A subject that fails or returns a wrong reply makes the exit status 1; a missed target
// does not. -write replaces what is between the lines <!-- bench:begin --> and <!-- bench:end -->, and nothing else.
//
// Each measurement has a process of its own, and a warm-up. A server is pinned to one CPU and its load to another,
// so Go's runtime sees one CPU there, and eddy does not spin. Where the load cannot keep a server busy the tables
// say so: requests a second are then the load's limit, and requests per CPU second are what to compare.
//
// Netty needs Debian's default-jdk-headless and libnetty-java, and runs on NIO, since that package has no native
// transport. The kv scenarios need redis-server and redis-tools. What is missing is skipped, with a message.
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
	flags.IntVar(&o.rounds, "rounds", 5, "measurements of each subject; without -run, the minor scenarios get half, rounded up")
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
	defer h.close()

	tables, err := h.runAll(ctx, all)
	if tables == nil {
		return err
	}
	fmt.Fprintf(out, "\n%s\n\n%s%s%s", machine(), report.Figures(tables), report.Losses(tables), report.Targets(tables))
	if o.write && ctx.Err() == nil {
		err = errors.Join(err, publish(pageFile, chartFile, tables, command(args), describe(ctx, o)))
	}
	return err
}
