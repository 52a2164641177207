//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

// echo describes the traffic of an echo scenario.
type echo struct {
	conns, size int
	secure      bool
	churn       bool // Each request has a connection of its own.
	push        bool // The server is one of package push, and size is the request.
	idle        bool // Memory is measured, for which a server must be new.
}

// A pair is an echo server and its load. After the first error, which it keeps, its methods do nothing.
type pair struct {
	server, load *child.Process
	err          error
}

func (p *pair) ask(who *child.Process, verb string, n int64) (s stats.Sample) {
	if p.err == nil {
		s, p.err = who.Ask("%s %d", verb, n)
	}
	return s
}

func (p *pair) cpu() (used time.Duration) {
	if p.err == nil {
		used, p.err = p.server.CPU()
	}
	return used
}

func (p *pair) memory() (live, resident float64) {
	if live = p.ask(p.server, "memory", 0)["live"]; p.err == nil {
		resident, p.err = p.server.Resident()
	}
	return live, resident
}

// with starts a pair, and has measure use it.
func (e echo) with(ctx context.Context, t trial, measure func(*pair) stats.Sample) (stats.Sample, error) {
	if need := uint64(e.conns + 2*settled); t.files < need {
		return nil, skip{fmt.Errorf("it needs %d descriptors, and the hard limit (ulimit -Hn) is %d", need, t.files)}
	}
	server, release, err := t.echoServer(ctx, e)
	if err != nil {
		return nil, err
	}
	defer release()
	j := job{Role: loadRole, Address: server.address, Size: e.size, Secure: e.secure, Churn: e.churn, Push: e.push}
	load, err := j.start(ctx, t.cpus[0], t.self)
	if err != nil {
		return nil, err
	}
	defer load.Kill()

	p := &pair{server: server.Process, load: load}
	sample := measure(p)
	if p.err != nil {
		return nil, cmp.Or(server.Err(), p.err) // a server that has died is the cause of the load's trouble
	}
	if t.profile != "" {
		_, err = server.Finish()
	}
	_, loadErr := load.Finish()
	return sample, errors.Join(err, loadErr)
}

// warmUp runs the load for one slice. A server with a compiler, which says how much of its CPU time went to its "loop",
// gets more: until it has served enough for the compiler's last tier, and its other threads have been quiet for two.
func (p *pair) warmUp(length time.Duration) {
	const enough, longest = 30_000, 20 * time.Second
	const slice = 200 * time.Millisecond
	before, cpu := p.ask(p.server, "counters", 0), p.cpu()
	if _, compiles := before["loop"]; !compiles {
		p.ask(p.load, "run", int64(min(length/2, slice)))
		return
	}
	for start, quiet := time.Now(), 0; quiet < 2 && p.err == nil; {
		if time.Since(start) > longest {
			p.err = fmt.Errorf("the server was not warm after %v", longest)
		}
		p.ask(p.load, "run", int64(slice))
		after, now := p.ask(p.server, "counters", 0), p.cpu()
		if quiet++; after["reads"] < enough || after["loop"]-before["loop"] < 0.95*float64(now-cpu) {
			quiet = 0
		}
		before, cpu = after, now
	}
}

func (e echo) throughput(ctx context.Context, t trial) (stats.Sample, error) {
	return e.with(ctx, t, func(p *pair) stats.Sample {
		p.ask(p.load, "connect", int64(e.conns))
		p.warmUp(t.length)
		p.ask(p.server, "profile", 0)
		before, cpu := p.ask(p.server, "counters", 0), p.cpu()
		run := p.ask(p.load, "run", int64(t.length))
		cpu = p.cpu() - cpu
		after := p.ask(p.server, "counters", 0)

		sample := served(run["requests"], time.Duration(run["elapsed"]), cpu)
		sample["p99"] = run["p99"]
		if _, ok := after["allocs"]; ok {
			sample["allocs"] = (after["allocs"] - before["allocs"]) / run["requests"]
		}
		return sample
	})
}

func served(requests float64, elapsed, cpu time.Duration) stats.Sample {
	return stats.Sample{
		"efficiency": requests / cpu.Seconds(),
		"rate":       requests / elapsed.Seconds(),
		"cpu":        float64(cpu) / requests,
		"busy":       float64(cpu) / float64(elapsed),
	}
}

// settled is how many connections a server has before memory is first measured, so that what it allocates only once
// is not charged to the others.
const settled = 250

func (e echo) idleMemory(ctx context.Context, t trial) (stats.Sample, error) {
	e.idle = true
	return e.with(ctx, t, func(p *pair) stats.Sample {
		p.ask(p.load, "connect", settled)
		p.ask(p.server, "profile", 0)
		liveBefore, residentBefore := p.memory()
		p.ask(p.load, "connect", int64(e.conns))
		live, resident := p.memory()
		n := float64(e.conns)
		return stats.Sample{"live": (live - liveBefore) / n, "resident": (resident - residentBefore) / n}
	})
}
