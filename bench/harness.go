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
	maxFiles = 20_000          // descriptors, for each process
	overtime = 2 * time.Minute // how much longer than it should a measurement may take, before it has failed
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
	jvms     map[jvmKey]server
	failures []error
}

// A skip is the error of a measurement that this machine cannot make.
type skip struct{ error }

// A trial is one measurement of one subject.
type trial struct {
	*harness
	scenario string
	subject  string
	command  []string // starts the subject's program
	length   time.Duration
	profile  string // the file for a CPU profile, if any
}

func newHarness(o options, progress io.Writer) (h *harness, err error) {
	h = &harness{options: o, progress: progress, programs: map[string]program{}, jvms: map[jvmKey]server{}}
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

// runAll fills the scenarios' tables and returns them, also with an error: when subjects have failed, or ctx has ended.
func (h *harness) runAll(ctx context.Context, all []scenario) ([]*report.Table, error) {
	heats := h.plan(all)
	if len(heats) == 0 {
		return nil, errors.New("no scenario and subject match -run and -subjects: -list shows them")
	}
	var tables []*report.Table
	for _, s := range all {
		tables = append(tables, s.Table)
	}
	start := time.Now()
	for i, next := range heats {
		s := all[next.scenario]
		figures := h.runHeat(ctx, s, next.subjects)
		if ctx.Err() != nil {
			return tables, context.Cause(ctx)
		}
		fmt.Fprintf(h.progress, "[%3d/%d %4.0fs] round %-2d %-14s %s\n",
			i+1, len(heats), time.Since(start).Seconds(), next.round+1, s.Name, strings.Join(figures, "; "))
	}
	return tables, errors.Join(h.failures...)
}

// runHeat measures subjects one after another, pairs each with the one before, and returns their first figures.
func (h *harness) runHeat(ctx context.Context, s scenario, subjects []string) (figures []string) {
	// What takes seconds is done first, so that it does not come between two sides.
	for _, subject := range subjects {
		_, _ = h.program(ctx, subject) // Its error is kept, and the measurement reports it.
		if _, warm := h.jvms[jvmKey{s.Name, subject}]; isNetty(subject) && !warm {
			h.try(ctx, s, s.Row(subject))
		}
	}
	var previous string
	for _, subject := range subjects {
		row := s.Row(subject)
		sample := h.try(ctx, s, row)
		if sample == nil {
			previous = ""
			continue
		}
		row.Samples = append(row.Samples, sample)
		if previous != "" {
			s.PairLatest(previous, subject)
		}
		previous = subject
		figures = append(figures, subject+" "+s.Metrics[0].Unit.Format(sample[s.Metrics[0].Key]))
	}
	return figures
}

// try measures a row's subject. If that cannot be done it returns nil, and the row says why and is not tried again.
func (h *harness) try(ctx context.Context, s scenario, row *report.Row) stats.Sample {
	if row.Failed != "" || row.Skipped != "" || ctx.Err() != nil {
		return nil
	}
	sample, err := h.measure(ctx, s, row.Subject, len(row.Samples)+1)
	switch {
	case ctx.Err() != nil:
	case err == nil:
		return sample
	case errors.As(err, new(skip)):
		row.Skipped = err.Error()
		fmt.Fprintf(h.progress, "%s skipped in %s: %v\n", row.Subject, s.Name, err)
	default:
		row.Failed = err.Error()
		fmt.Fprintf(h.progress, "%s FAILED in %s: %v\n", row.Subject, s.Name, err)
		h.failures = append(h.failures, fmt.Errorf("%s failed in %s", row.Subject, s.Name))
	}
	return nil
}

var fileName = strings.NewReplacer(", ", "-", " ", "-")

func (h *harness) measure(ctx context.Context, s scenario, subject string, serial int) (stats.Sample, error) {
	command, err := h.program(ctx, subject)
	if err != nil {
		return nil, err
	}
	t := trial{harness: h, scenario: s.Name, subject: subject, command: command, length: h.duration * time.Duration(max(s.longer, 1))}
	if h.profiles != "" && report.IsEddy(subject) {
		t.profile = filepath.Join(h.profiles, fmt.Sprintf("%s-%s-%d.pprof", s.Name, fileName.Replace(subject), serial))
	}
	limit := overtime + 4*t.length
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no result after %v", limit))
	defer cancel()
	return s.measure(ctx, t)
}
