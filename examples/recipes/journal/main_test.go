package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const written = `ann has paid
bob has paid
`

func TestTheFileIsClosedAfterTheLastBatch(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "journal"))
	require.NoError(t, err)
	require.NoError(t, run(file, "ann has paid", "bob has paid"))
	assert.ErrorIs(t, file.Close(), fs.ErrClosed)
	text, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, written, string(text))
}

type broken struct{ write, close error }

func (b broken) Write([]byte) (int, error) { return 0, b.write }
func (b broken) Close() error              { return b.close }

func TestTheLastFlushAndTheCloseBothFailTheProgram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := broken{errors.New("the disk is full"), errors.New("the disk is gone")}
		err := run(file, "ann has paid")
		assert.ErrorIs(t, err, file.write)
		assert.ErrorIs(t, err, file.close)
	})
}

type failsOnce struct{ err error }

func (f *failsOnce) Write(p []byte) (n int, err error) {
	err, f.err = f.err, nil
	return len(p), err
}

func (*failsOnce) Close() error { return nil }

func TestAFlushThatFailedBeforeTheShutdownFailsTheProgram(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.ErrorIs(t, run(&failsOnce{assert.AnError}, make([]string, 2000)...), assert.AnError)
	})
}
