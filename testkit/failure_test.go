package testkit_test

import (
	"context"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestAReportFoldsWhatRepeatsAndLeavesOutWhatDidNotMatter(t *testing.T) {
	found := testkit.Find(t, testkit.Config{Runs: 1}, func(t testing.TB, s *testkit.Sim) {
		ping, pong, heart := s.Executor("ping"), s.Executor("pong"), s.Executor("heart")
		_, err := heart.ScheduleAtFixedRate(0, time.Millisecond, func() { s.Note("beat") })
		require.NoError(t, err)
		executor.Async(t.Context(), ping, func(ctx context.Context) (int, error) {
			for range 100 {
				_, _ = executor.SubmitAfter(pong, time.Millisecond, func() (int, error) { return 0, nil }).Await(ctx)
			}
			panic("out of patience")
		})
		s.Advance(time.Second)
	})
	require.NotNil(t, found)
	assert.Regexp(t, `^Faults and notes:
0s +heart +beat \(10[01] times\)

The steps that led to the failing one, each the cause of the next:
step +time +executor +what
\d+ +0s +ping +task from failure_test.go:\d+
\d+ +100ms +pong +timer from failure_test.go:\d+ \(the last of 100\)
\d+ +100ms +ping +routine from failure_test.go:\d+ \(the last of 100\)

.*out of patience`, found.String())
	assert.NotContains(t, found.Log, "/executor/")
	assert.Contains(t, found.Log, "failure_test.go")
}

func TestTwoRunsThatDifferAreShownWhereTheyPart(t *testing.T) {
	calls := 0
	found := testkit.Find(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		calls++
		e := s.Executor("e")
		_, err := e.ScheduleAtFixedRate(0, time.Second, func() {})
		require.NoError(t, err)
		scheduled.Sleep(e, 2*time.Second+time.Duration(calls%2+1)*time.Millisecond)
		s.Advance(time.Hour)
	})
	require.NotNil(t, found)
	assert.Regexp(t, `(?s)part at step 4\..*\n4 +2.002s +e +timer from failure_test.go.*The other:.*\n4 +2.001s +e +timer from [^\n]*\n$`, found.String())
}

func TestShrinkingIsBoundedByRunsAndASearchSaysWhatItCovered(t *testing.T) {
	calls := 0
	log, _, _ := testkit.Record(t, func(t testing.TB) {
		testkit.Find(t, testkit.Config{ShrinkRuns: 7}, func(t testing.TB, s *testkit.Sim) {
			calls++
			sum := 0
			for range 50 {
				sum += s.Choose(100)
			}
			require.Less(t, sum, 1000)
		})
		testkit.Find(t, testkit.Config{Runs: 5}, func(testing.TB, *testkit.Sim) {})
	})
	assert.Equal(t, 1+1+7+1, calls, "the run, its check, the shrinking and the one that is shown")
	assert.Contains(t, log, "runs 5, different schedules 1, faults: none; every run took the same steps")
}

func TestALongTapeIsReplayedFromAFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir) // for Windows
	sums := map[int]bool{}
	test := exploring(testkit.Config{ShrinkRuns: -1}, func(t testing.TB, s *testkit.Sim) {
		sum := 0
		for range 2000 {
			sum += s.Choose(100)
		}
		sums[sum] = true
		t.Fail()
	})
	file := regexp.MustCompile(`EDDY_TAPE='(.*?\.tape)' go test`).FindStringSubmatch(failing(t, test))
	require.NotNil(t, file)
	t.Setenv("EDDY_TAPE", file[1])
	t.Setenv("EDDY_SEED", "9")
	assert.Contains(t, failing(t, test), "with the given tape")
	assert.Len(t, sums, 1)
}
