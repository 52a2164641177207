package main

import (
	"context"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func feed(t *testing.T, dir, input string) (string, error) {
	var out strings.Builder
	err := run(t.Context(), dir, strings.NewReader(input), log.New(&out, "", 0))
	return out.String(), err
}

func TestATwinOutlivesTheProgram(t *testing.T) {
	dir := t.TempDir()
	_, err := feed(t, dir, "boiler temperature 71.5\n../fan speed 3\n")
	require.NoError(t, err)
	out, err := feed(t, dir, "\ufeff  Boiler\tPressure 1.2 \r\n\r\n../fan speed 4")
	require.NoError(t, err)
	assert.Equal(t, "\"boiler\" is at version 2\n\"../fan\" is at version 2\n", out)
	saved, err := os.ReadFile(filepath.Join(dir, "boiler.json"))
	require.NoError(t, err)
	assert.JSONEq(t, `{"Device": "boiler", "Version": 2, "Readings": {"temperature": 71.5, "pressure": 1.2}}`, string(saved))
	assert.FileExists(t, filepath.Join(dir, "..%2Ffan.json"))
}

func TestBadLinesAndFilesAreNamedAndTheRestGoesOn(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "torn.json"), []byte("{"), 0o600))
	out, err := feed(t, dir, "fan\nfan speed NaN\ntorn speed 1\nfan speed 2\n")
	require.ErrorContains(t, err, "not every line")
	assert.Regexp(t, `^line 1: "fan" is not a device.*\nline 2: "nan" is not a number\nline 3: .*torn.json.*\n"fan" is at version 1\n$`, out)
	assert.FileExists(t, filepath.Join(dir, "fan.json"))
}

// A stopper ends a context at the first thing that is written.
type stopper context.CancelFunc

func (stop stopper) Write(p []byte) (int, error) {
	stop()
	return len(p), nil
}

func TestASignalSavesWhileInputIsStillOpen(t *testing.T) {
	in, typed := io.Pipe()
	defer typed.Close()
	ctx, stop := context.WithCancel(t.Context())
	dir := t.TempDir()
	require.NoError(t, run(ctx, dir, io.MultiReader(strings.NewReader("fan speed 2\n"), in), log.New(stopper(stop), "", 0)))
	assert.FileExists(t, filepath.Join(dir, "fan.json"))
}
