// Package servetest helps to test the example servers: as programs, and over loopback.
package servetest

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// asProgram, in the environment, makes the test binary run main.
const asProgram = "EXAMPLE_TEST_RUN_MAIN"

// Main is a TestMain that checks for leaked goroutines, and lets [Start] and [Fails] run the package's main.
func Main(m *testing.M, main func()) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

// A Program is an example server in a process of its own.
type Program struct {
	Addr string // that it has logged

	t   *testing.T
	cmd *exec.Cmd
	log *bufio.Reader
	out *strings.Builder
}

func command(t *testing.T, args []string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = Environment()
	return cmd
}

// Environment returns the environment in which the test binary runs main.
func Environment() []string { return append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0") }

// Run runs main with args. The test's end kills it.
func Run(t *testing.T, args ...string) *Program {
	cmd := command(t, args)
	out := new(strings.Builder)
	cmd.Stdout = out
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed, or Wait has looked at the result
	return &Program{t: t, cmd: cmd, log: bufio.NewReader(stderr), out: out}
}

// Start is [Run] for a server, and returns once that is listening.
func Start(t *testing.T, args ...string) *Program {
	p := Run(t, args...)
	_, p.Addr, _ = strings.Cut(strings.TrimSpace(p.Logged("listening on ")), "listening on ")
	return p
}

// Logged reads the program's log up to the end of a line that has text in it, and returns what it has read.
func (p *Program) Logged(text string) (read string) {
	for !strings.Contains(read, text) {
		line, err := p.log.ReadString('\n')
		read += line
		require.NoError(p.t, err, "waiting for %q in the log:\n%s", text, read)
	}
	return read
}

// Signal sends sig, and returns the log up to where the program has noticed.
func (p *Program) Signal(sig os.Signal) string {
	require.NoError(p.t, p.cmd.Process.Signal(sig))
	return p.Logged("shutting down")
}

// Wait waits for the program to exit 0, and returns the rest of its log.
func (p *Program) Wait() string {
	rest, err := io.ReadAll(p.log)
	assert.NoError(p.t, err)
	assert.NoError(p.t, p.cmd.Wait(), "%s", rest)
	return string(rest)
}

// Output returns the program's standard output. Call it after [Program.Wait].
func (p *Program) Output() string { return p.out.String() }

// EachSignal runs test once for each signal that shuts a program down.
func EachSignal(t *testing.T, test func(t *testing.T, sig os.Signal)) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent a signal")
	}
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			test(t, sig)
		})
	}
}

// Fails checks that main refuses args, with a message that has cause in it.
func Fails(t *testing.T, cause string, args ...string) {
	out, err := command(t, args).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(out), cause)
}
