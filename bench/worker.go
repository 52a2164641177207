//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/panjf2000/ants/v2"
	"github.com/panjf2000/gnet/v2/pkg/pool/goroutine"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/load"
	"github.com/eddy/eddy/bench/internal/push"
	"github.com/eddy/eddy/bench/internal/servers"
	"github.com/eddy/eddy/bench/internal/stats"
	"github.com/eddy/eddy/bench/internal/tasks"
)

// With workerFlag and a job as its arguments, this program is one of a measurement's processes.
const workerFlag = "-worker"

// The roles that are not workloads of package tasks.
const (
	serverRole = "serve"
	loadRole   = "load"
)

type job struct {
	Role     string
	Subject  string
	Size     int
	Duration time.Duration
	Address  string
	Secure   bool
	Churn    bool
	Push     bool // The server and the load are those of package push, and Size is the request.
	Profile  string
}

func isWorker(args []string) bool { return len(args) == 2 && args[0] == workerFlag }

func (j job) start(ctx context.Context, cpu int, command ...string) (*child.Process, error) {
	encoded, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	return child.Start(ctx, cpu, slices.Concat(command, []string{workerFlag, string(encoded)})...)
}

func work(encoded string, in io.Reader, out io.Writer) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		return err
	}
	// Importing these starts pools that nothing here uses, and whose timers would tick in every subject's process.
	ants.Release()
	goroutine.DefaultWorkerPool.Release()

	defer pprof.StopCPUProfile()
	switch j.Role {
	case serverRole:
		go func() { log.Fatal(j.serve()) }()
		return answer(in, out, j.usage)
	case loadRole:
		return generate(j, in, out)
	default:
		sample, err := tasks.Run(j.Role, j.Subject, j.Size, j.Duration, j.startProfile)
		if err != nil {
			return err
		}
		return child.Reply(out, sample)
	}
}

func (j job) serve() error {
	if j.Push {
		return push.Serve(j.Subject, j.Address)
	}
	return servers.Serve(j.Subject, j.Address, j.Size, j.Secure)
}

// startProfile starts the CPU profile, if one is wanted. It runs until the job is done.
func (j job) startProfile() error {
	if j.Profile == "" {
		return nil
	}
	file, err := os.Create(j.Profile)
	if err != nil {
		return err
	}
	return pprof.StartCPUProfile(file)
}

// answer obeys commands, each a verb and a number, until the input ends.
func answer(in io.Reader, out io.Writer, obey func(verb string, n int64) (stats.Sample, error)) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		var verb string
		var n int64
		if _, err := fmt.Sscan(lines.Text(), &verb, &n); err != nil {
			return fmt.Errorf("command %q: %w", lines.Text(), err)
		}
		sample, err := obey(verb, n)
		if err != nil {
			return err
		}
		if err := child.Reply(out, sample); err != nil {
			return err
		}
	}
	return lines.Err()
}

// usage obeys a server's commands.
func (j job) usage(verb string, _ int64) (stats.Sample, error) {
	switch verb {
	case "profile":
		return stats.Sample{}, j.startProfile()
	case "counters":
		return stats.Sample{"allocs": child.OwnAllocations()}, nil
	case "memory":
		runtime.GC() // it takes two collections to empty a sync.Pool
		debug.FreeOSMemory()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return stats.Sample{"live": float64(m.HeapAlloc + m.StackInuse)}, nil
	default:
		return nil, fmt.Errorf("no command %q", verb)
	}
}

// generate obeys a load's commands, "connect COUNT" and "run NANOSECONDS".
func generate(j job, in io.Reader, out io.Writer) error {
	obey := func(connect func(int) error, run func(time.Duration) (stats.Sample, error)) error {
		return answer(in, out, func(verb string, n int64) (stats.Sample, error) {
			if verb == "connect" {
				return stats.Sample{}, connect(int(n))
			}
			return run(time.Duration(n))
		})
	}
	if j.Push {
		l := &push.Load{Address: j.Address, Request: byte(j.Size)}
		return obey(l.Connect, l.Run)
	}
	g, err := load.New(j.Address, j.Size, j.Secure)
	if err != nil {
		return err
	}
	g.Churn = j.Churn
	return errors.Join(obey(g.Connect, g.Run), g.Close())
}

// aTenth ends the name of a subject that gets a tenth of its workload's size.
const aTenth = ", a tenth as many"

// inProcess measures a workload of package tasks, or Netty's version of it, with every CPU at its disposal.
func inProcess(workload string, size int) measurement {
	return func(ctx context.Context, t trial) (stats.Sample, error) {
		if isNetty(t.subject) {
			return t.nettyWorkload(ctx, workload, size)
		}
		j := job{Role: workload, Subject: t.subject, Size: size, Duration: t.length, Profile: t.profile}
		if subject, ok := strings.CutSuffix(t.subject, aTenth); ok {
			j.Subject, j.Size = subject, size/10
		}
		p, err := j.start(ctx, child.AnyCPU, t.command...)
		if err != nil {
			return nil, err
		}
		defer p.Kill()
		sample, err := p.Next()
		if err == nil && t.profile != "" {
			_, err = p.Finish()
		}
		return sample, err
	}
}
