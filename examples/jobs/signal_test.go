//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignalStopsTheProgramOnceItsJobHasEnded(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			cmd := program(t, "-every", "1h", "-timeout", "1h")
			cmd.Stderr = os.Stderr
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())

			out := bufio.NewReader(stdout)
			first, err := out.ReadString('\n')
			assert.NoError(t, err)
			assert.Contains(t, first, "job 1 started")
			assert.NoError(t, cmd.Process.Signal(sig))
			rest, err := io.ReadAll(out)
			assert.NoError(t, err)
			assert.Regexp(t, `job 1 (done\n.* stopped: 1 done, 0|failed: the service is busy\n.* stopped: 0 done, 1) failed\n$`, string(rest))
			assert.NoError(t, cmd.Wait())
		})
	}
}
