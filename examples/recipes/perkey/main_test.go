package main

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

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
