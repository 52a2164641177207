//go:build linux

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/bench/internal/report"
)

const (
	beforeBlock = "Prose.\n" + report.Begin
	afterBlock  = report.End + "\nMore prose.\n"
	stalePage   = beforeBlock + "\nstale\n" + afterBlock
)

// enterProject makes a temporary project with both pages, and changes to its bench directory.
func enterProject(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "docs"), 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(root, "bench"), 0o700))
	t.Chdir(filepath.Join(root, "bench"))
	require.NoError(t, os.WriteFile(pageFile, []byte(stalePage), 0o600))
	require.NoError(t, os.WriteFile(readmeFile, []byte(stalePage), 0o600))
}

func write(t *testing.T, scenarios, subjects string) error {
	return run(t.Context(), []string{"-write", "-run", scenarios, "-subjects", subjects, "-rounds=1", "-duration=2ms"}, io.Discard, io.Discard)
}

func contents(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

func TestWriteReplacesOnlyTheMarkedBlocks(t *testing.T) {
	enterProject(t)
	require.NoError(t, write(t, "^(actors|chain)$", "loop|channel"))
	page, readme, chart := contents(t, pageFile), contents(t, readmeFile), contents(t, chartFile)
	for _, text := range []string{page, readme} {
		assert.True(t, strings.HasPrefix(text, beforeBlock) && strings.HasSuffix(text, afterBlock), text)
	}
	for _, text := range []string{page, readme, chart} {
		assert.NotRegexp(t, "(?i)stale|target|undecided|missed", text)
		assert.Contains(t, text, "A token round 1,000 actors")
	}
	for _, want := range []string{"-subjects 'loop|channel' -rounds=1", machine(), "queues the next", "(performance.svg)"} {
		assert.Contains(t, page, want)
	}
	assert.Contains(t, readme, machine())
	assert.NotContains(t, readme, "queues the next")
	assert.Contains(t, chart, "go run . -write")
}

func TestWriteKeepsATableForWhichItHasNoRatio(t *testing.T) {
	enterProject(t)
	require.ErrorContains(t, write(t, "chain", "loop"), "no ratio to publish")
	assert.Equal(t, stalePage, contents(t, pageFile))

	require.NoError(t, write(t, "chain", "loop|channel"))
	assert.Contains(t, contents(t, pageFile), "queues the next")
	assert.Equal(t, stalePage, contents(t, readmeFile))
}

func TestWriteChangesNothingIfTheReadmeHasNoBlock(t *testing.T) {
	enterProject(t)
	require.NoError(t, os.WriteFile(readmeFile, []byte("Prose.\n"), 0o600))
	require.ErrorContains(t, write(t, "chain", "loop|channel"), "README.md: no block")
	assert.Equal(t, stalePage, contents(t, pageFile))
	assert.NoFileExists(t, chartFile)
}
