//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/bench/internal/netty"
	"github.com/eddy/eddy/bench/internal/report"
)

const (
	pageFile   = "../docs/performance.md"
	chartFile  = "../docs/performance.svg"
	readmeFile = "../README.md"
)

// machine describes the hardware, the kernel and Go.
func machine() string {
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // not every kernel names the model
	if found := regexp.MustCompile(`(?m)^model name\s*: (.+)$`).FindSubmatch(info); found != nil {
		model = string(found[1])
	}
	if regexp.MustCompile(`\bhypervisor\b`).Match(info) {
		model += " (virtual)"
	}
	// These fail only for a bad pointer.
	var name unix.Utsname
	var system unix.Sysinfo_t
	_, _ = unix.Uname(&name), unix.Sysinfo(&system)
	return fmt.Sprintf("%s, %d CPUs, %.0f GiB, Linux %s, %s", model, runtime.NumCPU(),
		float64(system.Totalram)*float64(system.Unit)/(1<<30), unix.ByteSliceToString(name.Release[:]), runtime.Version())
}

// command returns what to type in a shell to run with args.
func command(args []string) string {
	line, plain := "go run .", regexp.MustCompile(`^[\w=./-]+$`)
	for _, arg := range args {
		if !plain.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		line += " " + arg
	}
	return line
}

// describe says how the figures were made.
func describe(ctx context.Context, o options) string {
	var peers []string
	if build, ok := debug.ReadBuildInfo(); ok {
		isPeer := regexp.MustCompile(`/(gnet|cloudwego/netpoll|nbio|ants|pond|protoactor-go)(/v2)?$`)
		for _, module := range build.Deps {
			if found := isPeer.FindStringSubmatch(module.Path); found != nil {
				peers = append(peers, found[1]+" "+module.Version)
			}
		}
	}
	version := func(program string) string {
		out, _ := exec.CommandContext(ctx, program, "--version").Output() // one that is missing has none
		return string(regexp.MustCompile(`\d[\d.]*`).Find(out))
	}
	if netty.Available() == nil {
		peers = append(peers, fmt.Sprintf("Netty %s on Java %s", netty.Version(), version("java")))
	}
	if v := version(redis); v != "" {
		peers = append(peers, redis+" "+v)
	}
	rounds := fmt.Sprint(o.rounds)
	if o.scenarios.re == nil && o.rounds > 1 {
		rounds = fmt.Sprintf("%d or %d", (o.rounds+1)/2, o.rounds)
	}
	return fmt.Sprintf("- Rounds: %s, of %v or more a side; a ratio is the median of its rounds, with a 95%% interval\n- Machine: %s\n- Peers: %s\n",
		rounds, o.duration, machine(), strings.Join(peers, ", "))
}

// fillPage returns the page in file, with body as its marked block.
func fillPage(file, body string) (string, error) {
	page, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("-write needs a page with the lines %s and %s: %w", report.Begin, report.End, err)
	}
	filled, err := report.Replace(string(page), body)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return filled, nil
}

// checkPages returns an error unless both pages have a block for the results.
func checkPages() error {
	_, pageErr := fillPage(pageFile, "")
	_, readmeErr := fillPage(readmeFile, "")
	return errors.Join(pageErr, readmeErr)
}

// publish writes the page, its chart and the README. It keeps the README's table if no headline was measured.
func publish(tables []*report.Table, command, description string) error {
	summary, headline := report.Summary(tables), report.Headline(tables)
	if summary == "" {
		return errors.New("-write has no ratio to publish: select both sides of a comparison that the docs show")
	}
	page, pageErr := fillPage(pageFile, fmt.Sprintf("- Command, in `bench/`: `%s`\n%s\n![eddy beside its peers](%s)\n\n%s",
		command, description, filepath.Base(chartFile), summary))
	readme, readmeErr := fillPage(readmeFile, fmt.Sprintf(
		"How many times better eddy is than its peer, with eddy's own figure. Under 1×, the peer is better.\n\n%sMeasured on %s.",
		headline, machine()))
	if err := errors.Join(pageErr, readmeErr); err != nil {
		return err
	}
	chart := report.Chart(tables, "Command, in bench/: "+command, machine())
	err := errors.Join(os.WriteFile(chartFile, []byte(chart), 0o644), os.WriteFile(pageFile, []byte(page), 0o644))
	if err != nil || headline == "" {
		return err
	}
	return os.WriteFile(readmeFile, []byte(readme), 0o644)
}
