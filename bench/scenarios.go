//go:build linux

package main

import (
	"slices"

	"github.com/eddy/eddy/bench/internal/netty"
	"github.com/eddy/eddy/bench/internal/push"
	"github.com/eddy/eddy/bench/internal/report"
	"github.com/eddy/eddy/bench/internal/servers"
	"github.com/eddy/eddy/bench/internal/tasks"
)

var (
	rate        = report.Metric{Key: "rate", Label: "rate", Unit: report.Rate, Higher: true}
	roundTrip   = report.Metric{Key: "time", Label: "round trip", Unit: report.Time}
	timeEach    = report.Metric{Key: "time", Label: "time each", Unit: report.Time}
	stageAllocs = report.Metric{Key: "stage-allocs", Label: "allocations a stage", Unit: report.Count}
	cpuEach     = report.Metric{Key: "cpu", Label: "CPU each", Unit: report.Time}
	allocations = report.Metric{Key: "allocs", Label: "allocations", Unit: report.Count}
	median      = report.Metric{Key: "p50", Label: "median", Unit: report.Time}
	p99         = report.Metric{Key: "p99", Label: "p99", Unit: report.Time}
	delayMedian = report.Metric{Key: "p50", Label: "task's wait, median", Unit: report.Time}
	delayP99    = report.Metric{Key: "p99", Label: "task's wait, p99", Unit: report.Time}
	core        = report.Metric{Key: "core", Label: "use of one core", Unit: report.Fraction}
	others      = report.Metric{Key: "others", Label: "others' rate kept", Unit: report.Fraction, Higher: true}

	efficiency = report.Metric{Key: "efficiency", Label: "requests per CPU second", Unit: report.CPURate, Higher: true}
	requests   = report.Metric{Key: "rate", Label: "requests", Unit: report.Rate, Higher: true}
	sets       = report.Metric{Key: "set", Label: "SET", Unit: report.Rate, Higher: true}
	gets       = report.Metric{Key: "get", Label: "GET", Unit: report.Rate, Higher: true}
	serverCPU  = report.Metric{Key: "cpu", Label: "server CPU each", Unit: report.Time}
	live       = report.Metric{Key: "live", Label: "heap and stacks", Unit: report.Bytes}
	resident   = report.Metric{Key: "resident", Label: "resident", Unit: report.Bytes}
)

var (
	both         = sides{tasks.Executor, tasks.Loop}
	unlocked     = sides{tasks.ExecutorUnlocked, tasks.LoopUnlocked}
	noSpin       = sides{tasks.ExecutorNoSpin, tasks.LoopNoSpin}
	onlyExecutor = sides{0: tasks.Executor}
	onlyLoop     = sides{1: tasks.Loop}

	backends    = sides{servers.Epoll, servers.IOUring}
	serving     = sides{servers.ServeEpoll, servers.ServeIOUring}
	onlyEpoll   = sides{0: servers.Epoll}
	onlyIOUring = sides{1: servers.IOUring}
)

func scenarios() []scenario {
	return slices.Concat(serviceScenarios(), routineScenarios(), insideScenarios(), keyedScenarios(), handOverScenarios(), timerScenarios(), networkScenarios(), pushScenarios(), spinScenarios())
}

func throughput(name, title, workload string, size int) scenario {
	return newScenario(name, title, inProcess(workload, size), rate, cpuEach, allocations)
}

// serviceScenarios set examples/webhooks beside a twin in plain Go.
func serviceScenarios() []scenario {
	service := sides{0: eddyWebhooks}
	return []scenario{
		newScenario("webhooks", "A whole webhook service, with HTTP", webhooks, efficiency, requests, serverCPU).times(5).
			compare(versus{eddy: service, peer: twin, atLeast: 0.8, headline: true}),
		newScenario("webhooks-idle", "The same with no HTTP", idleWebhooks, allocations, efficiency).times(2).compare(
			versus{eddy: service, peer: twin, aspect: ": allocations", published: true},
			versus{eddy: service, peer: twin, by: efficiency, aspect: ": CPU"},
		).limit(service, allocations, 25),
	}
}

// insideScenarios have work that never leaves its executor.
func insideScenarios() []scenario {
	return []scenario{
		throughput("chain", "A task that queues the next", "chain", 0).
			compare(versus{eddy: both, peer: tasks.Channel, atLeast: 1.5, published: true}).limit(both, allocations, 0),
		throughput("actors", "A token round 1,000 actors", "actors", 1000).compare(
			versus{eddy: both, peer: tasks.Channel, atLeast: 2, headline: true},
			versus{eddy: both, peer: tasks.ProtoActor, atLeast: 2},
		),
		newScenario("maps", "A chain of eight Maps", inProcess("maps", 0), rate, cpuEach, stageAllocs).
			compare(versus{eddy: both, peer: tasks.Channel, atLeast: 2}).limit(both, stageAllocs, 1),
	}
}

func routineScenarios() []scenario {
	against := func(name, title string, size int, atLeast float64, headline bool) scenario {
		return throughput(name, title, name, size).compare(versus{eddy: both, peer: tasks.Channel, atLeast: atLeast, published: true, headline: headline})
	}
	return []scenario{
		against("async", "A routine starts another and awaits it", 0, 2, true),
		against("scope", "A timeout, a scope of three, Wait", 0, 1.5, true),
		against("queues", "Two routines, back and forth on queues", 0, 1.3, false),
		against("routines", "Two routines, back and forth on futures", 0, 0.7, false),
		against("block", "64 routines that call Block", 64, 0.75, true),
		against("await-go", "64 routines that await Go", 64, 0.75, false),
		against("owner", "64 busy goroutines that Submit and Await", 64, 0.7, true),
		newScenario("routines-100k", "100,000 suspended routines", inProcess("suspended", 100_000), timeEach, live).compare(
			versus{eddy: both, peer: tasks.Channel, aspect: ": time each"},
			versus{eddy: both, peer: tasks.Channel, by: live, aspect: ": memory each", published: true},
		).limit(both, live, 4000),
		// Time counts as linear if each of ten times as many takes no more than half as long again.
		newScenario("routines-1m", "1M suspended routines", inProcess("suspended", 1_000_000), timeEach, live).compare(
			versus{eddy: onlyExecutor, peer: tasks.Executor + aTenth, atLeast: 0.67},
		).extra(both, tasks.Channel).ifRequested(),
	}
}

// keyedScenarios set a directory beside actors that are made by hand, and beside a map of goroutines under a mutex.
func keyedScenarios() []scenario {
	tell := versus{eddy: onlyExecutor, peer: tasks.Tell, atLeast: 0.5}
	return []scenario{
		throughput("keyed-ring", "A token round 1,000 actors by key", "keyed-ring", 1000).
			compare(tell, versus{eddy: onlyExecutor, peer: tasks.Channel, published: true}),
		throughput("keyed-flood", "From a goroutine to 1,000 actors by key", "keyed-flood", 1000).compare(tell),
		throughput("keyed-flood-1m", "From a goroutine to 1M actors by key", "keyed-flood", 1_000_000).times(3).
			compare(tell, versus{eddy: onlyExecutor, peer: tasks.TellFromMap}),
		newScenario("keyed-1m", "Memory of each of 1M actors by key", inProcess("keyed-memory", 1_000_000), live, timeEach).
			compare(versus{eddy: onlyExecutor, peer: tasks.Channel, published: true}).limit(onlyExecutor, live, 400),
	}
}

// handOverScenarios have work that goes from one thread to another.
func handOverScenarios() []scenario {
	execute := func(name, title string, producers int) scenario {
		return throughput(name, title, "execute", producers).compare(
			versus{eddy: both, peer: tasks.Channel, atLeast: 2, headline: producers == 1},
			versus{eddy: both, peer: netty.NIO, atLeast: 1, published: producers == 1},
		).limit(both, allocations, 0)
	}
	andBack := func(name, title string) scenario {
		return newScenario(name, title, inProcess(name, 0), roundTrip, cpuEach, allocations).compare(
			versus{eddy: both, peer: tasks.Channel, atLeast: 0.67, noRoundUnder: 0.4, published: true},
			versus{eddy: unlocked, peer: tasks.Channel, aspect: ", Unlocked"},
		)
	}
	backlog := versus{eddy: both, peer: tasks.Channel}
	return []scenario{
		execute("execute-1", "Execute from 1 goroutine", 1).extra(both, tasks.Ants, tasks.Pond),
		execute("execute-4", "Execute from 4 goroutines", 4).compare(
			versus{eddy: onlyExecutor, peer: tasks.Ants},
			versus{eddy: onlyExecutor, peer: tasks.Pond},
		),
		andBack("pingpong", "Between two executors and back").compare(
			versus{eddy: onlyLoop, peer: netty.NIO},
			versus{eddy: onlyExecutor, peer: netty.Default},
		),
		andBack("submit", "Submit, then Await").compare(
			versus{eddy: onlyExecutor, peer: tasks.Pond},
			versus{eddy: onlyLoop, peer: netty.NIO},
		).limit(both, allocations, 2),
		throughput("backlog-100k", "Queue 100,000 tasks, then run them", "backlog", 100_000).compare(backlog),
		throughput("backlog-1m", "Queue 1M tasks, then run them", "backlog", 1_000_000).compare(backlog),
	}
}

func timerScenarios() []scenario {
	return []scenario{
		throughput("timers-500k", "Set 500,000 timers, then cancel them all", "timer-batch", 500_000).
			compare(versus{eddy: both, peer: tasks.AfterFunc, atLeast: 2, headline: true}),
		// These are longer so as to take in several collections.
		throughput("timers-1m", "Schedule and cancel, with 1M pending", "timers", 1_000_000).times(3).compare(
			versus{eddy: both, peer: netty.NIO, atLeast: 1},
			versus{eddy: onlyExecutor, peer: tasks.AfterFunc},
		).limit(both, allocations, 1),
		throughput("timers-10m", "Schedule and cancel, with 10M pending", "timers", 10_000_000).times(8).compare(
			versus{eddy: onlyLoop, peer: tasks.AfterFunc},
			versus{eddy: onlyLoop, peer: tasks.Loop + aTenth},
		).ifRequested(),
		newScenario("lateness", "How late a timer fires", inProcess("lateness", 0), median, p99, cpuEach).compare(
			versus{eddy: both, peer: tasks.AfterFunc, atLeast: 4, published: true},
			versus{eddy: onlyLoop, peer: netty.NIO},
		),
		newScenario("wake", "A task wakes a goroutine, p99", inProcess("wake", 0), p99, median).times(4).
			compare(versus{eddy: onlyLoop, peer: tasks.EpollWait, atLeast: 10}),
	}
}

func networkScenarios() []scenario {
	echoes := func(name, title string, e echo) scenario {
		return newScenario(name, title, e.throughput, efficiency, requests, serverCPU, p99, allocations, report.ServerBusy)
	}
	store := func(name, title string, k keyValue) scenario {
		return newScenario(name, title, k.measure, efficiency, sets, gets, serverCPU, p99, report.ServerBusy).times(2).
			compare(versus{eddy: sides{1: eddyKV}, peer: redis})
	}
	rest := []string{servers.Net, servers.Netpoll, servers.Nbio, netty.NIO}
	gnet := func(atLeast float64) versus { return versus{eddy: backends, peer: servers.Gnet, atLeast: atLeast} }
	return []scenario{
		echoes("echo-256", "Echo, 512 B, 256 connections", echo{conns: 256, size: 512}).times(2).compare(
			versus{eddy: onlyEpoll, peer: servers.Gnet, atLeast: 1.15, headline: true},
			versus{eddy: onlyIOUring, peer: servers.Gnet, atLeast: 1.4, headline: true},
			versus{eddy: onlyIOUring, peer: servers.GnetTuned},
			versus{eddy: onlyIOUring, peer: servers.Net},
			versus{eddy: onlyIOUring, peer: servers.Netpoll},
			versus{eddy: onlyIOUring, peer: servers.Nbio},
			versus{eddy: onlyIOUring, peer: netty.NIO},
			versus{eddy: serving, peer: servers.Net, atLeast: 1, aspect: ", through Serve", headline: true},
		).limit(backends, allocations, 0).extra(backends, rest...),
		echoes("echo-1", "Echo, 512 B, 1 connection", echo{conns: 1, size: 512}).
			compare(versus{eddy: backends, peer: servers.Gnet, atLeast: 0.75, published: true}).extra(backends, rest...),
		echoes("echo-1k", "Echo, 512 B, 1,000 connections", echo{conns: 1000, size: 512}).compare(gnet(0)).extra(backends, rest...),
		// It takes a tenth of a second to go round these connections once.
		echoes("echo-10k", "Echo, 512 B, 10,000 connections", echo{conns: 10_000, size: 512}).times(3).
			compare(gnet(0)).extra(backends, rest...),
		echoes("echo-48kib", "Echo, 48 KiB, 256 connections", echo{conns: 256, size: 48 << 10}).compare(gnet(1.1)),
		echoes("echo-64kib", "Echo, 64 KiB, 256 connections", echo{conns: 256, size: 64 << 10}).
			compare(versus{eddy: backends, peer: servers.Gnet, atLeast: 1.1, published: true}).extra(backends, rest...),
		echoes("echo-tls", "Echo over TLS, 512 B, 256 connections", echo{conns: 256, size: 512, secure: true}).
			compare(versus{eddy: backends, peer: servers.Net, published: true}),
		echoes("churn", "Connect, one request, close", echo{conns: 64, size: 512, churn: true}).
			compare(versus{eddy: backends, peer: servers.Gnet, published: true}, versus{eddy: backends, peer: servers.Net}),
		newScenario("idle-memory", "Memory of an idle connection", echo{conns: 10_000, size: 512}.idleMemory, live, resident).
			compare(gnet(1), versus{eddy: backends, peer: servers.Net, headline: true}).
			extra(backends, servers.GnetTuned).extra(backends, rest...),
		store("kv", "redis-benchmark, 50 connections", keyValue{pipeline: 1, rate: 100_000}),
		store("kv-pipelined", "redis-benchmark, pipelines of 16", keyValue{pipeline: 16, rate: 800_000}),
	}
}

// pushScenarios count each message on each connection, and each MiB of a file.
func pushScenarios() []scenario {
	broadcast := func(name, title string, burst int) scenario {
		return newScenario(name, title, echo{conns: 10_000, size: burst, push: true}.throughput, efficiency, requests, serverCPU).times(3).
			compare(versus{eddy: backends, peer: push.Channels, atLeast: 2, published: burst == 1})
	}
	return []scenario{
		broadcast("broadcast-1", "Broadcast to 10,000, one at a time", 1),
		broadcast("broadcast-16", "Broadcast to 10,000, in bursts of 16", 16).compare(versus{eddy: backends, peer: push.Gathering}),
		newScenario("sendfile", "Send a file, in MiB", echo{conns: 1, size: push.FileRequest, push: true}.throughput, requests, efficiency).
			times(2).compare(versus{eddy: backends, peer: servers.Net, atLeast: 1}),
	}
}

// spinScenarios show what an executor's thread and its spinning cost the rest of the program.
func spinScenarios() []scenario {
	busy := func(name, title string, metrics ...report.Metric) scenario {
		return newScenario(name, title, inProcess(name, 0), metrics...).compare(
			versus{eddy: both, peer: tasks.Channel, published: name == "busy-pingpong"},
			versus{eddy: unlocked, peer: tasks.Channel, aspect: ", Unlocked"},
			versus{eddy: both, peer: tasks.Channel, by: others},
			versus{eddy: unlocked, peer: tasks.Channel, by: others},
		).extra(noSpin, tasks.Channel)
	}
	return []scenario{
		newScenario("light", "CPU at 1,000 tasks a second", inProcess("light", 0), core, delayMedian, delayP99).compare(
			versus{eddy: both, peer: tasks.Channel, published: true},
			versus{eddy: noSpin, peer: tasks.Channel},
		),
		busy("busy-light", "A task's wait while every P is busy", delayMedian, delayP99, others),
		busy("busy-pingpong", "There and back while every P is busy", roundTrip, others),
	}
}
