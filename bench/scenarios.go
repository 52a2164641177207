//go:build linux

package main

import (
	"context"
	"slices"

	"github.com/eddy/eddy/bench/internal/netty"
	"github.com/eddy/eddy/bench/internal/report"
	"github.com/eddy/eddy/bench/internal/servers"
	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/bench/internal/tasks"
)

type measurement func(context.Context, trial) (stats.Sample, error)

// A scenario is an empty table, and the way to fill it.
type scenario struct {
	report.Table
	subjects []string
	measure  measurement
	longer   int  // how many times -duration a measurement takes, if more than once
	steady   bool // its figures hardly vary from round to round
}

var (
	rate        = report.Metric{Key: "rate", Label: "rate", Unit: report.Rate, Higher: true}
	roundTrip   = report.Metric{Key: "time", Label: "round trip", Unit: report.Time, Ranked: true}
	cpuEach     = report.Metric{Key: "cpu", Label: "CPU each", Unit: report.Time}
	allocations = report.Metric{Key: "allocs", Label: "allocations", Unit: report.Count}
	median      = report.Metric{Key: "p50", Label: "median", Unit: report.Time}
	p99         = report.Metric{Key: "p99", Label: "p99", Unit: report.Time, Ranked: true}
	delayMedian = report.Metric{Key: "p50", Label: "task's wait, median", Unit: report.Time}
	delayP99    = report.Metric{Key: "p99", Label: "task's wait, p99", Unit: report.Time, Ranked: true}
	core        = report.Metric{Key: "core", Label: "use of one core", Unit: report.Fraction}
	others      = report.Metric{Key: "others", Label: "others' rate kept", Unit: report.Fraction, Higher: true}

	efficiency = report.Metric{Key: "efficiency", Label: "requests per CPU second", Unit: report.Rate, Higher: true}
	requests   = report.Metric{Key: "rate", Label: "requests", Unit: report.Rate, Higher: true}
	sets       = report.Metric{Key: "set", Label: "SET", Unit: report.Rate, Higher: true}
	gets       = report.Metric{Key: "get", Label: "GET", Unit: report.Rate, Higher: true}
	serverCPU  = report.Metric{Key: "cpu", Label: "server CPU each", Unit: report.Time}
	live       = report.Metric{Key: "live", Label: "heap and stacks", Unit: report.Bytes}
	resident   = report.Metric{Key: "resident", Label: "resident", Unit: report.Bytes}
)

func scenarios() []scenario {
	return slices.Concat(taskScenarios(), timerScenarios(), networkScenarios(), spinScenarios())
}

func table(name, title, reference string, metrics ...report.Metric) report.Table {
	return report.Table{Name: name, Title: title, Reference: reference, Metrics: metrics}
}

// aim adds a target for each of subjects: a multiple of a peer's figure, or without a peer a figure.
func (s scenario) aim(m report.Metric, bound float64, peer string, subjects ...string) scenario {
	for _, subject := range subjects {
		s.Targets = append(s.Targets, report.Target{Subject: subject, Metric: m, Peer: peer, Bound: bound})
	}
	return s
}

func (s scenario) tenTimes(tenth string) scenario {
	s.Tenth = tenth
	return s
}

var both = []string{tasks.Executor, tasks.Loop}

func bothAnd(peers ...string) []string { return slices.Concat(both, peers) }

func taskScenarios() []scenario {
	execute := func(name, title string, producers int) scenario {
		return scenario{
			Table:    table(name, title, tasks.Channel, rate, cpuEach, allocations),
			subjects: bothAnd(tasks.Channel, tasks.Ants, tasks.Pond, netty.NIO),
			measure:  inProcess("execute", producers),
		}.aim(rate, 4, tasks.Channel, both...).aim(rate, 1, netty.NIO, both...).aim(allocations, 0, "", both...)
	}
	backlog := func(name, title string, n int) scenario {
		return scenario{
			Table:    table(name, title, tasks.Channel, rate, cpuEach, allocations),
			subjects: bothAnd(tasks.Channel),
			measure:  inProcess("backlog", n),
		}
	}
	inside := func(name, title, workload string, size int, metrics ...report.Metric) scenario {
		return scenario{Table: table(name, title, tasks.Channel, metrics...), subjects: bothAnd(tasks.Channel), measure: inProcess(workload, size)}
	}
	actors := inside("actors", "A token round 1,000 actors", "actors", 1000, rate, cpuEach, allocations)
	actors.subjects = append(actors.subjects, tasks.ProtoActor)
	each := report.Metric{Key: "time", Label: "time each", Unit: report.Time}
	return []scenario{
		inside("chain", "A task that queues the next", "chain", 0, rate, cpuEach, allocations),
		actors,
		inside("maps", "A chain of eight Maps", "maps", 0, rate, cpuEach, report.Metric{Key: "stage-allocs", Label: "allocations a stage"}),
		inside("routines", "Two routines, back and forth", "routines", 0, roundTrip, cpuEach, allocations),
		inside("routines-100k", "100,000 suspended routines", "suspended", 100_000, each, live),
		inside("routines-1m", "1M suspended routines", "suspended", 1_000_000, each, live).tenTimes("routines-100k"),
		execute("execute-1", "Execute, 1 producer", 1),
		execute("execute-4", "Execute, 4 producers", 4),
		scenario{
			Table:    table("pingpong", "A message back and forth", tasks.Channel, roundTrip, cpuEach, allocations),
			subjects: bothAnd(tasks.ExecutorUnlocked, tasks.LoopUnlocked, tasks.Channel, netty.NIO, netty.Default),
			measure:  inProcess("pingpong", 0),
		}.aim(roundTrip, 1.5, tasks.Channel, both...).aim(roundTrip, 0.2, netty.NIO, both...),
		scenario{
			Table:    table("submit", "Submit, then Await", tasks.Channel, roundTrip, cpuEach, allocations),
			subjects: bothAnd(tasks.ExecutorUnlocked, tasks.LoopUnlocked, tasks.Channel, tasks.Pond, netty.NIO),
			measure:  inProcess("submit", 0),
		}.aim(roundTrip, 1.5, tasks.Channel, both...).aim(allocations, 2, "", both...),
		backlog("backlog-100k", "Queue 100,000 tasks, then run them", 100_000),
		backlog("backlog-1m", "Queue 1M tasks, then run them", 1_000_000).tenTimes("backlog-100k"),
	}
}

func timerScenarios() []scenario {
	return []scenario{
		{
			Table:    table("timers-500k", "Set 500,000 timers, then cancel them all", tasks.AfterFunc, rate, cpuEach, allocations),
			subjects: bothAnd(tasks.AfterFunc),
			measure:  inProcess("timer-batch", 500_000),
		},
		scenario{
			Table:    table("timers-1m", "Schedule and cancel, 1M timers pending", tasks.AfterFunc, rate, cpuEach, allocations),
			subjects: bothAnd(tasks.AfterFunc, netty.NIO),
			measure:  inProcess("timers", 1_000_000),
			longer:   2, // to take in several collections
		}.aim(rate, 2.5, tasks.AfterFunc, both...).aim(rate, 2, netty.NIO, both...).aim(allocations, 1, "", both...),
		scenario{
			Table:    table("timers-10m", "Schedule and cancel, 10M timers pending", tasks.AfterFunc, rate, cpuEach, allocations),
			subjects: []string{tasks.Loop, tasks.AfterFunc},
			measure:  inProcess("timers", 10_000_000),
			longer:   3,
		}.tenTimes("timers-1m"),
		scenario{
			Table:    table("lateness", "Timer lateness", tasks.AfterFunc, median, p99, cpuEach),
			subjects: bothAnd(tasks.AfterFunc, netty.NIO),
			measure:  inProcess("lateness", 0),
		}.aim(median, 0.25, tasks.AfterFunc, tasks.Loop),
		scenario{
			Table:    table("wake", "A goroutine woken by a task, GOMAXPROCS idle loops", tasks.EpollWait, p99, median),
			subjects: []string{tasks.Loop, tasks.EpollWait},
			measure:  inProcess("wake", 0),
			longer:   3,
		}.aim(p99, 0.1, tasks.EpollWait, tasks.Loop),
	}
}

func networkScenarios() []scenario {
	eddy := []string{servers.Epoll, servers.IOUring}
	all := slices.Concat(eddy, []string{servers.Net, servers.Gnet, servers.Netpoll, servers.Nbio, netty.NIO})
	echoes := func(name, title string, e echo) scenario {
		t := table(name, title, servers.Gnet, efficiency, requests, serverCPU, p99, allocations, report.ServerBusy)
		t.Saturates = e.conns > 1
		return scenario{Table: t, subjects: all, measure: e.throughput}
	}
	usual := echoes("echo-256", "Echo, 512 B, 256 connections", echo{conns: 256, size: 512})
	usual.subjects, usual.longer = slices.Insert(slices.Clone(all), 4, servers.GnetTuned, servers.ServeEpoll, servers.ServeIOUring), 2
	many := echoes("echo-10k", "Echo, 512 B, 10,000 connections", echo{conns: 10_000, size: 512}).tenTimes("echo-1k")
	many.longer = 2 // it takes a tenth of a second to go round them once
	secure := echoes("echo-tls", "Echo over TLS, 512 B, 256 connections", echo{conns: 256, size: 512, secure: true})
	secure.subjects, secure.Reference = slices.Concat(eddy, []string{servers.Net}), servers.Net

	store := func(name, title string, k keyValue) scenario {
		t := table(name, title, redis, efficiency, sets, gets, serverCPU, p99, report.ServerBusy)
		t.Saturates = true
		return scenario{Table: t, subjects: []string{eddyKV, redis}, measure: k.measure, longer: 2}
	}
	return []scenario{
		usual.aim(efficiency, 1.15, servers.Gnet, servers.Epoll).aim(allocations, 0, "", eddy...).
			aim(efficiency, 1.4, servers.Gnet, servers.IOUring).aim(efficiency, 1, report.EveryPeer, servers.IOUring),
		scenario{
			Table:    table("idle-memory", "Memory per idle connection, at 10,000", servers.Gnet, live, resident),
			subjects: usual.subjects,
			measure:  echo{conns: 10_000, size: 512}.idleMemory,
			steady:   true,
		}.aim(live, 1, servers.Gnet, eddy...),
		echoes("echo-1", "Echo, 512 B, 1 connection", echo{conns: 1, size: 512}),
		echoes("echo-1k", "Echo, 512 B, 1,000 connections", echo{conns: 1000, size: 512}),
		many,
		echoes("echo-64kib", "Echo, 64 KiB, 256 connections", echo{conns: 256, size: 64 << 10}),
		echoes("echo-48kib", "Echo, 48 KiB, 256 connections", echo{conns: 256, size: 48 << 10}),
		echoes("churn", "Connect, one request, close", echo{conns: 64, size: 512, churn: true}),
		secure,
		store("kv", "redis-benchmark, 50 connections", keyValue{pipeline: 1, rate: 100_000}),
		store("kv-pipelined", "redis-benchmark, 50 connections, pipelines of 16", keyValue{pipeline: 16, rate: 800_000}),
	}
}

func spinScenarios() []scenario {
	spin := func(name, title string, metrics ...report.Metric) scenario {
		return scenario{
			Table:    table(name, title, tasks.Channel, metrics...),
			subjects: bothAnd(tasks.ExecutorUnlocked, tasks.LoopUnlocked, tasks.ExecutorNoSpin, tasks.LoopNoSpin, tasks.Channel),
			measure:  inProcess(name, 0),
		}
	}
	return []scenario{
		spin("light", "1,000 tasks a second", core, delayMedian, delayP99),
		spin("busy-light", "1,000 tasks a second while every P is busy", others, delayMedian, delayP99),
		spin("busy-pingpong", "A message back and forth while every P is busy", others, roundTrip),
	}
}
