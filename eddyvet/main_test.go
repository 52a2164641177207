package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheInstalledToolRunsUnderGoVet(t *testing.T) {
	bin := t.TempDir()
	install := exec.CommandContext(t.Context(), "go", "install", ".")
	install.Env = append(os.Environ(), "GOBIN="+bin)
	output, err := install.CombinedOutput()
	require.NoError(t, err, "%s", output)
	tool, err := exec.LookPath(filepath.Join(bin, "eddyvet"))
	require.NoError(t, err)

	vet := func(args ...string) (string, error) {
		args = append([]string{"vet", "-C", "testdata", "-vettool=" + tool}, args...)
		output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
		return string(output), err
	}
	t.Run("it is silent on good code", func(t *testing.T) {
		output, err := vet("./clean", "./threadlib")
		assert.NoError(t, err)
		assert.Empty(t, output)
	})
	t.Run("it fails on a finding", func(t *testing.T) {
		output, err := vet("./block")
		assert.Error(t, err)
		assert.Regexp(t, `block\.go:\d+:\d+: time\.Sleep blocks the executor; use Schedule`, output)
	})
	t.Run("it sees the whole program", func(t *testing.T) {
		output, err := vet("./threadmain")
		assert.Error(t, err)
		assert.Regexp(t, `main\.go:\d+:\d+: in cases/threadlib, .* is left unbalanced`, output)
	})
	t.Run("it lets tests block unless asked", func(t *testing.T) {
		output, _ := vet("./intests")
		assert.Contains(t, output, "cannot wait")
		assert.NotContains(t, output, "time.Sleep blocks")
		output, _ = vet("-blockingtests", "./intests")
		assert.Contains(t, output, "time.Sleep blocks")
	})
}
