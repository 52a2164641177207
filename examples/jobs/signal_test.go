//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignalStopsTheProgramCleanly(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			self, err := os.Executable()
			require.NoError(t, err)
			cmd := exec.CommandContext(ctx, self, "-every", "1h", "-timeout", "1h", sampleDir(t))
			cmd.Env, cmd.Stderr = append(os.Environ(), asProgram+"=1"), os.Stderr
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())

			out := bufio.NewReader(stdout)
			first, err := out.ReadString('\n')
			assert.NoError(t, err)
			assert.Contains(t, first, ": 8 bytes")
			assert.NoError(t, cmd.Process.Signal(sig))
			rest, err := io.ReadAll(out)
			assert.NoError(t, err)
			assert.Regexp(t, `shutting down\n.* 1 scans done, 0 failed\n.* stopped, 0 scans abandoned\n$`, string(rest))
			assert.NoError(t, cmd.Wait())
		})
	}
}
