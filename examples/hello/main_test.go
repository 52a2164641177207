package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePaymentsOverlapAndTheShutdownWaitsForThem(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out

	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		main()
		assert.Equal(t, time.Second, time.Since(start))
	})

	require.NoError(t, out.Close())
	printed, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	assert.Equal(t, `cat is too late
ann has paid: true
bob has paid: true
`, string(printed))
}
