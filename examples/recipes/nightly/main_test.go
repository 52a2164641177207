package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

const reports = `the report of 27 Mar 02:30 CET
the report of 28 Mar 03:00 CEST
the report of 29 Mar 02:30 CEST
`

func TestTheNightOnWhichTheClocksSkipHalfPastTwoHasAReportToo(t *testing.T) {
	s := testkit.New(t)
	s.StepWallClock(time.Date(2027, time.March, 26, 12, 0, 0, 0, time.UTC).Sub(s.Now()))
	var out strings.Builder
	require.NoError(t, scheduleReports(s.Executor("reports"), &out))
	s.Advance(72 * time.Hour)
	assert.Equal(t, reports, out.String())
}

func TestASignalEndsTheProgram(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		program := servetest.Run(t)
		program.Logged("waiting for the night")
		program.Signal(sig)
		assert.Empty(t, program.Wait())
	})
}
