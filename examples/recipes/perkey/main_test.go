package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// visit 1 of ann
	// visit 1 of bob
	// visit 2 of ann
	// visit 3 of ann
}

func TestASaveThatKeepsFailingFailsTheProgramAndLeavesTheOldFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The shutdown tries for most of its minute.
		dir := t.TempDir()
		require.NoError(t, run(dir, "ann"))
		require.NoError(t, os.Mkdir(filepath.Join(dir, "ann.new"), 0o700))
		err := run(dir, "ann")
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, `"ann"`)
		text, err := os.ReadFile(filepath.Join(dir, "ann.txt"))
		require.NoError(t, err)
		assert.Equal(t, "1", string(text))
	})
}

func TestAFileThatCannotBeReadCostsNoOtherUserACount(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bob.txt"), []byte("torn"), 0o600))
	require.ErrorIs(t, run(dir, "ann", "ann", "bob"), strconv.ErrSyntax)
	for name, want := range map[string]string{"ann.txt": "2", "bob.txt": "torn"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
}
