package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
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

func TestASaveThatFailsFailsTheProgram(t *testing.T) {
	assert.ErrorIs(t, run(filepath.Join(t.TempDir(), "missing"), "ann"), fs.ErrNotExist)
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
