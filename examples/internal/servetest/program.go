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

// Start runs main with args, and returns once it is listening. The test's end kills it.
func Start(t *testing.T, args ...string) *Program {
	cmd := command(t, args)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed, or Exits has looked at the result

	p := &Program{t: t, cmd: cmd, log: bufio.NewReader(stderr)}
	_, p.Addr, _ = strings.Cut(p.Logged("listening on "), "listening on ")
	return p
}

// Logged reads the program's log up to a line that has text in it.
func (p *Program) Logged(text string) string {
	for {
		line, err := p.log.ReadString('\n')
		require.NoError(p.t, err, "waiting for %q in the log", text)
		if strings.Contains(line, text) {
			return strings.TrimSpace(line)
		}
		p.t.Log(line)
	}
}

// Signal sends sig, and returns once the program has noticed.
func (p *Program) Signal(sig os.Signal) {
	require.NoError(p.t, p.cmd.Process.Signal(sig))
	p.Logged("shutting down")
}

// Exits waits for the program to exit 0, with no connection aborted, and returns the rest of its log.
func (p *Program) Exits() string {
	rest, err := io.ReadAll(p.log)
	assert.NoError(p.t, err)
	assert.Contains(p.t, string(rest), "stopped, 0 connections aborted")
	assert.NoError(p.t, p.cmd.Wait())
	return string(rest)
}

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
