//go:build linux

// Bench measures eddy beside its peers, and says which of its targets it meets. Run it in its own directory, on a
// machine that is otherwise idle:
//
//	go run .                  # all but routines-1m and timers-10m, in about a quarter of an hour
//	go run . -write           # only what the manual shows, into ../docs/performance.md, performance.svg and ../README.md
//	go run . -list            # the scenarios and their comparisons
//	go run . -run 'routines-1m|timers-10m' -rounds 6
//	go run . -run '^echo-256$' -subjects '^eddy epoll$|^gnet$' -rounds 20
//	go run . -run '^chain$' -subjects loop -rounds 1 -duration 3s -cpuprofile /tmp/profiles
//
// A scenario lists comparisons, each of one of eddy's subjects with a peer. In each round the two sides are measured
// back to back, and in the next round in the opposite order. The result is the median of the rounds' ratios, which is
// above 1 where eddy is better, also for times and bytes. Its interval is a pair of order statistics that holds the
// true median with a confidence of 95% or more: of 12 rounds, the third and the tenth. A target is met or missed only
// if the whole interval is on that side of it, and is otherwise undecided. Fewer than 6 rounds give only their range,
// and decide nothing, except that one round can miss a target for every round. A subject whose peers do not match
// -subjects is measured alone. To keep a full run short, some comparisons are made only if -subjects selects both sides.
//
// Progress goes to the standard error, and the figures, ratios and verdicts to the standard output. A subject that
// fails or returns a wrong result makes the exit status 1; a missed target does not. -write replaces what is between
// the lines <!-- bench:begin --> and <!-- bench:end --> with one table and one chart in the docs, and with that table's
// headline rows in the README. Neither has targets or verdicts.
//
// Each measurement has a process of its own and a warm-up, except that suspended routines are measured cold, and that
// a JVM is warmed up once and kept, stopped, between its rounds. eddy has its default configuration unless a subject's
// name says otherwise, and a loop always has a listening socket. A server is pinned to one CPU and its load to another,
// so Go's runtime sees one CPU there, and eddy does not spin. The load cannot always keep a server busy, so servers
// are compared by requests per CPU second.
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
	"slices"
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
	flags.IntVar(&o.rounds, "rounds", 12, "rounds of each comparison; without -run, one with no target gets half, rounded up")
	flags.DurationVar(&o.duration, "duration", 150*time.Millisecond, "length of a measurement; some scenarios take a multiple")
	flags.StringVar(&o.profiles, "cpuprofile", "", "write a CPU profile of each of eddy's processes to this `directory`")
	flags.BoolVar(&o.write, "write", false, "put the results in "+pageFile+" and "+readmeFile+", and draw "+chartFile)
	flags.BoolVar(&o.list, "list", false, "list the scenarios and their comparisons")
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

func list(out io.Writer, all []scenario) {
	for _, s := range all {
		title := s.Title
		if s.onRequest {
			title += " (only if -run selects it)"
		}
		fmt.Fprintf(out, "%-14s %s\n", s.Name, title)
		for _, c := range s.Comparisons {
			by := c.Metric.Label
			if slices.Contains(s.extras, c.Pair) {
				by += " (only if -subjects selects both)"
			}
			fmt.Fprintf(out, "%16s %s against %s, by %s\n", "", c.Subject, c.Peer, by)
		}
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
		list(out, all)
		return nil
	}
	if o.write {
		if err := checkPages(); err != nil { // This comes before the minutes of measuring.
			return err
		}
		all = published(all)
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
	fmt.Fprintf(out, "\n%s\n\n%s%s", machine(), report.Figures(tables), report.Verdicts(tables))
	if o.write && ctx.Err() == nil {
		err = errors.Join(err, publish(tables, command(args), describe(ctx, o)))
	}
	return err
}
