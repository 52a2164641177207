package main

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// asProgram, in the environment, makes the test binary run main.
const asProgram = "JOBS_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func program(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

func TestABadFlagIsNamed(t *testing.T) {
	for flag, value := range map[string]string{"-every": "0s", "-timeout": "-1s"} {
		out, err := program(t, flag, value).CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), flag+" "+value)
	}
}
