//go:build linux

// Package child runs the processes of a measurement, and talks to them.
//
// A child reads commands from its standard input, one a line. It answers with a line of "sample " and a JSON object.
// Whatever else it prints is kept to explain a failure.
package child

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/bench/internal/stats"
)

// AnyCPU leaves a process unpinned.
const AnyCPU = -1

const (
	prefix    = "sample "
	maxOutput = 8 << 10 // of a child's other output, the rest of which is dropped
)

// Reply is how a child answers.
func Reply(w io.Writer, s stats.Sample) error {
	encoded, err := json.Marshal(s)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", prefix, encoded)
	}
	return err
}

// A Process is a running child.
type Process struct {
	ctx     context.Context
	kill    context.CancelFunc
	pid     int
	input   io.WriteCloser
	replies chan string

	exited chan struct{} // closed once output and exit are final
	output strings.Builder
	exit   error
}

// Start runs a command on one CPU, or on [AnyCPU]. It is killed when ctx ends or this process does.
func Start(ctx context.Context, cpu int, command ...string) (*Process, error) {
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = startOn(cpu, cmd)
	}
	if err != nil {
		kill()
		return nil, err
	}
	p := &Process{
		ctx: ctx, kill: kill, pid: cmd.Process.Pid, input: input,
		replies: make(chan string), exited: make(chan struct{}),
	}
	go func() {
		defer close(p.exited)
		err := p.read(output)
		p.exit = errors.Join(err, cmd.Wait())
	}()
	return p, nil
}

// startOn pins the calling thread while it forks, so that the child's runtime sees one CPU from its start.
func startOn(cpu int, cmd *exec.Cmd) error {
	if cpu == AnyCPU {
		return cmd.Start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, one unix.CPUSet
	one.Set(cpu)
	if err := errors.Join(unix.SchedGetaffinity(0, &all), unix.SchedSetaffinity(0, &one)); err != nil {
		return fmt.Errorf("pin to CPU %d: %w", cpu, err)
	}
	return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &all))
}

// CPUs returns the processors that this process may use.
func CPUs() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	var cpus []int
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

func (p *Process) read(output io.Reader) error {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if reply, ok := strings.CutPrefix(lines.Text(), prefix); ok {
			select {
			case p.replies <- reply:
			case <-p.ctx.Done():
			}
		} else if p.output.Len() < maxOutput {
			p.output.WriteString(lines.Text() + "\n")
		}
	}
	return lines.Err()
}

// Ask sends a command, and returns the answer.
func (p *Process) Ask(format string, args ...any) (stats.Sample, error) {
	if _, err := fmt.Fprintf(p.input, format+"\n", args...); err != nil {
		<-p.exited
		return nil, p.failure()
	}
	return p.Next()
}

// Next waits for an answer.
func (p *Process) Next() (s stats.Sample, err error) {
	select {
	case reply := <-p.replies:
		err = json.Unmarshal([]byte(reply), &s)
		return s, err
	case <-p.exited:
		return nil, p.failure()
	}
}

// Err returns nil while the process runs, and then why it does not.
func (p *Process) Err() error {
	select {
	case <-p.exited:
		return p.failure()
	default:
		return nil
	}
}

func (p *Process) failure() error {
	cause := p.exit
	if p.ctx.Err() != nil {
		cause = context.Cause(p.ctx)
	} else if cause == nil {
		cause = errors.New("exited early")
	}
	return fmt.Errorf("%w: %s", cause, strings.TrimSpace(p.output.String()))
}

// Finish ends the process's input, waits for it to exit, and returns what it printed.
func (p *Process) Finish() (string, error) {
	p.input.Close()
	if <-p.exited; p.exit != nil {
		return "", p.failure()
	}
	return p.output.String(), nil
}

// Kill ends the process if it is still running, and waits for that.
func (p *Process) Kill() {
	p.kill()
	<-p.exited
}

// Signal sends a signal to the process, which must still be running.
func (p *Process) Signal(s syscall.Signal) error {
	if err := p.Err(); err != nil {
		return err
	}
	return syscall.Kill(p.pid, s)
}

// CPU returns the time that all the process's threads have run, in user and in kernel mode.
func (p *Process) CPU() (time.Duration, error) {
	const scheduled = 2 // the kind of clock, in the number that clock_getcpuclockid(3) makes of a process id
	var t unix.Timespec
	if err := unix.ClockGettime(int32(^p.pid<<3|scheduled), &t); err != nil {
		return 0, fmt.Errorf("read the CPU clock: %w", err)
	}
	return time.Duration(t.Nano()), nil
}
