//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

// serve starts a server on the last CPU, and waits until it accepts connections on a loopback port.
func (t trial) serve(start func(cpu int, host, port string) (*child.Process, error)) (*child.Process, string, error) {
	if len(t.cpus) < 2 {
		return nil, "", skip{errors.New("a server and its load need a CPU each")}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	address := free.Addr().String()
	host, port, err := net.SplitHostPort(address)
	if err := errors.Join(err, free.Close()); err != nil {
		return nil, "", err
	}
	server, err := start(t.cpus[len(t.cpus)-1], host, port)
	if err != nil {
		return nil, "", err
	}
	for server.Err() == nil { // it is killed when the trial runs out of time
		if c, err := net.Dial("tcp", address); err == nil {
			c.Close()
			return server, address, nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	defer server.Kill()
	return nil, "", fmt.Errorf("server: %w", server.Err())
}

// echo describes the traffic of an echo scenario.
type echo struct {
	conns, size int
	secure      bool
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
	server, address, err := t.serve(func(cpu int, host, port string) (*child.Process, error) {
		if isNetty(t.subject) {
			return child.Start(ctx, cpu, slices.Concat(t.command, []string{serverRole, host, port})...)
		}
		return job{
			Role: serverRole, Subject: t.subject, Address: net.JoinHostPort(host, port),
			Size: e.size, Secure: e.secure, Profile: t.profile,
		}.start(ctx, cpu, t.command...)
	})
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	load, err := job{Role: loadRole, Address: address, Size: e.size, Secure: e.secure}.start(ctx, t.cpus[0], t.self)
	if err != nil {
		return nil, err
	}
	defer load.Kill()

	p := &pair{server: server, load: load}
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

// warmUp runs the load in slices, until one in which the server's compiler, if it has one, had little to do.
func (p *pair) warmUp(length time.Duration) {
	const maxSlices = 20
	slice := min(length/2, 250*time.Millisecond)
	before := p.ask(p.server, "counters", 0)
	for range maxSlices {
		p.ask(p.load, "run", int64(slice))
		after := p.ask(p.server, "counters", 0)
		if after["compiling"]-before["compiling"] < float64(slice/20) {
			return
		}
		before = after
	}
}

func (e echo) throughput(ctx context.Context, t trial) (stats.Sample, error) {
	return e.with(ctx, t, func(p *pair) stats.Sample {
		p.ask(p.load, "connect", int64(e.conns))
		p.warmUp(t.length)
		before, cpu := p.ask(p.server, "counters", 0), p.cpu()
		run := p.ask(p.load, "run", int64(t.length))
		cpu = p.cpu() - cpu
		after := p.ask(p.server, "counters", 0)

		sample := served(run["requests"], time.Duration(run["elapsed"]), cpu)
		sample["p99"], sample["load"] = run["p99"], run["working"]/run["requests"]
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
	return e.with(ctx, t, func(p *pair) stats.Sample {
		p.ask(p.load, "connect", settled)
		liveBefore, residentBefore := p.memory()
		p.ask(p.load, "connect", int64(e.conns))
		live, resident := p.memory()
		n := float64(e.conns)
		return stats.Sample{"live": (live - liveBefore) / n, "resident": (resident - residentBefore) / n}
	})
}
