//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/report"
	"github.com/eddy/eddy/bench/internal/stats"
)

const (
	maxFiles = 20_000           // descriptors, for each process
	overtime = 40 * time.Second // how much longer than it should a measurement may take, before it has failed
)

// A harness runs measurements, one at a time.
type harness struct {
	options
	progress io.Writer
	self     string // this program
	dir      string // for what has to be built
	cpus     []int
	files    uint64
	programs map[string]program
	jvms     map[echo]server
}

// A skip is the error of a measurement that this machine cannot make.
type skip struct{ error }

// A trial is one measurement of one subject.
type trial struct {
	*harness
	subject string
	command []string // starts the subject's program
	length  time.Duration
	profile string // the file for a CPU profile, if any
}

func newHarness(o options, progress io.Writer) (h *harness, err error) {
	h = &harness{options: o, progress: progress, programs: map[string]program{}, jvms: map[echo]server{}}
	if h.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if h.cpus, err = child.CPUs(); err != nil {
		return nil, err
	}
	// Children inherit a limit only if it was set explicitly.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return nil, err
	}
	h.files = min(limit.Max, maxFiles)
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: h.files, Max: h.files}); err != nil {
		return nil, err
	}
	if o.profiles != "" {
		if err := os.MkdirAll(o.profiles, 0o750); err != nil {
			return nil, err
		}
	}
	h.dir, err = os.MkdirTemp("", "eddy-bench-")
	return h, err
}

func (h *harness) close() {
	for _, jvm := range h.jvms {
		jvm.Kill()
	}
	os.RemoveAll(h.dir)
}

// A step says which row gets a sample next.
type step struct{ round, scenario, row int }

// plan goes through every scenario in each round, and starts each time with another subject, so that neither a slow
// spell of the machine nor a place in the order falls on one subject. To keep a run of everything short, its minor
// scenarios are in every other round only.
func (o options) plan(all []scenario) (steps []step) {
	for round := range o.rounds {
		for i, s := range all {
			stride := 1
			if o.scenarios.re == nil && (len(s.Targets) == 0 || s.steady) {
				stride = 2
			}
			if !o.scenarios.match(s.Name) || round%stride != 0 {
				continue
			}
			for turn := range s.subjects {
				if row := (turn + round/stride) % len(s.subjects); o.subjects.match(s.subjects[row]) {
					steps = append(steps, step{round, i, row})
				}
			}
		}
	}
	return steps
}

// runAll returns what it measured, also with an error: when subjects have failed, or ctx has ended.
func (h *harness) runAll(ctx context.Context, all []scenario) ([]report.Table, error) {
	steps := h.plan(all)
	if len(steps) == 0 {
		return nil, errors.New("no scenario and subject match -run and -subjects: -list shows them")
	}
	tables := make([]report.Table, len(all))
	for i, s := range all {
		tables[i] = s.Table
		for _, subject := range s.subjects {
			tables[i].Rows = append(tables[i].Rows, report.Row{Subject: subject})
		}
	}
	var failures []error
	start := time.Now()
	for i, st := range steps {
		s, row := all[st.scenario], &tables[st.scenario].Rows[st.row]
		if row.Failed != "" || row.Skipped != "" {
			continue
		}
		sample, err := h.measure(ctx, s, row.Subject, st.round)
		if ctx.Err() != nil {
			return tables, context.Cause(ctx)
		}
		var outcome string
		switch {
		case errors.As(err, new(skip)):
			row.Skipped, outcome = err.Error(), "skipped: "+err.Error()
		case err != nil:
			row.Failed, outcome = err.Error(), "FAILED: "+err.Error()
			failures = append(failures, fmt.Errorf("%s failed in %s", row.Subject, s.Name))
		default:
			first := s.Metrics[0]
			row.Samples, outcome = append(row.Samples, sample), first.Label+" "+first.Unit.Format(sample[first.Key])
		}
		fmt.Fprintf(h.progress, "[%3d/%d %4.0fs] round %d  %-14s %-23s %s\n",
			i+1, len(steps), time.Since(start).Seconds(), st.round+1, s.Name, row.Subject, outcome)
	}
	return tables, errors.Join(failures...)
}

var fileName = strings.NewReplacer(", ", "-", " ", "-")

func (h *harness) measure(ctx context.Context, s scenario, subject string, round int) (stats.Sample, error) {
	command, err := h.program(ctx, subject)
	if err != nil {
		return nil, err
	}
	t := trial{harness: h, subject: subject, command: command, length: h.duration * time.Duration(max(s.longer, 1))}
	if h.profiles != "" && report.IsEddy(subject) {
		t.profile = filepath.Join(h.profiles, fmt.Sprintf("%s-%s-%d.pprof", s.Name, fileName.Replace(subject), round+1))
	}
	limit := overtime + 4*t.length
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no result after %v", limit))
	defer cancel()
	return s.measure(ctx, t)
}
