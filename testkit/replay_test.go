package testkit_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// needle fails on one tape in a million million, which is "v1:700,z2,800,900,999".
func needle(t testing.TB, s *testkit.Sim) {
	var choices [6]int
	for i := range choices {
		choices[i] = s.Choose(1000)
	}
	require.NotEqual(t, [6]int{700, 0, 0, 800, 900, 999}, choices, "the needle")
}

func exploring(cfg testkit.Config, b body) func(testing.TB) {
	return func(t testing.TB) { testkit.ExploreTB(t, cfg, b) }
}

func buggy(t testing.TB, s *testkit.Sim) { lostUpdate(t, s, os.Getenv("PLANT") == "") }

// The next three have a bug if PLANT is set, as it is when they run in a process of their own.

func TestPlanted(t *testing.T) {
	t.Run("it's (a+b)", func(t *testing.T) { testkit.Explore(t, testkit.Config{}, buggy) })
}

func TestPlantedInATask(t *testing.T) {
	s := testkit.New(t)
	require.NoError(t, s.Executor("a").Execute(func() { require.Empty(t, os.Getenv("PLANT")) }))
	s.RunUntilIdle()
	t.Log("carried on")
}

func FuzzPlanted(f *testing.F) { testkit.Fuzz(f, testkit.Config{}, buggy) }

// planted runs tests of this binary, which must fail, in dir.
func planted(t *testing.T, dir, pattern string, env ...string) string {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.timeout=1m", "-test.run", pattern)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), append(env, "PLANT=1")...)
	out, err := cmd.CombinedOutput()
	require.Error(t, err, "%s", out)
	require.Contains(t, string(out), "--- FAIL", err)
	return string(out)
}

func TestThePrintedCommandReplaysTheFailure(t *testing.T) {
	command := regexp.MustCompile(`replay: (EDDY_TAPE=\S+) go test -run '(.*)' (?:-tags \S+ )?github.com/eddy/eddy/testkit\n`)
	table := regexp.MustCompile(`(?s)step +time +executor.*replay`)
	for _, test := range []string{"^TestPlanted$", "^FuzzPlanted$"} {
		first := planted(t, "", test)
		parts := command.FindStringSubmatch(first)
		require.NotNil(t, parts, first)
		again := planted(t, "", regexp.MustCompile(`'\\''`).ReplaceAllString(parts[2], "'"), parts[1])
		assert.Contains(t, again, "a deposit was lost")
		assert.Contains(t, again, parts[0])
		if test == "^TestPlanted$" {
			assert.Contains(t, again, "failed with the given tape")
			assert.Contains(t, again, table.FindString(first))
		}
	}
}

func TestRequireInATaskStopsARealTest(t *testing.T) {
	out := planted(t, "", "^TestPlantedInATask$")
	assert.Contains(t, out, "Should be empty")
	assert.Regexp(t, `1 +0s +a +task from replay_test.go`, out)
	assert.NotContains(t, out, "carried on")
	assert.NotContains(t, out, "panic")
}

func TestAFuzzTestRunsItsSavedTapes(t *testing.T) {
	dir := t.TempDir()
	planted(t, dir, "^FuzzPlanted$", "EDDY_SAVE=1")
	assert.Contains(t, planted(t, dir, "^FuzzPlanted$/^seed#16$"), "a deposit was lost")
}

func TestASavedTapeRunsFirstFromThenOn(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("EDDY_TAPE", "v1:700,0,0,800,900,999")
	t.Setenv("EDDY_SAVE", " True ")
	t.Setenv("EDDY_TRACE", "out/trace.json")
	assert.Contains(t, failing(t, exploring(testkit.Config{}, needle)), "wrote ")
	assert.FileExists(t, "out/trace.json")
	files, err := filepath.Glob("testdata/tapes/" + t.Name() + "/*.tape")
	require.NoError(t, err)
	require.Len(t, files, 1)
	text, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.Contains(t, string(text), "\nv1:700,z2,800,900,999\n")

	t.Setenv("EDDY_TAPE", "")
	t.Setenv("EDDY_TRACE", "out/trace.json/below a file")
	log := failing(t, exploring(testkit.Config{}, needle))
	assert.Contains(t, log, "failed with "+files[0])
	assert.Contains(t, log, "could not write")

	require.NoError(t, os.WriteFile(files[0], []byte("v4:1"), 0o600))
	assert.Contains(t, failing(t, exploring(testkit.Config{}, needle)), files[0]+": the tape has format version 4")
}

func TestEveryStepOfALongRunCanBeLogged(t *testing.T) {
	t.Setenv("EDDY_TRACE", " - ")
	log := failing(t, exploring(testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		e := s.Executor("e")
		for range 300 {
			require.NoError(t, e.Execute(func() {}))
		}
		s.RunUntilIdle()
		t.Fail()
	}))
	report, steps, _ := strings.Cut(log, "Every step:")
	assert.Contains(t, report, "(the last of 300)")
	assert.Equal(t, 300, strings.Count(steps, "task from replay_test.go"))
}

// The file was written by the first release. It must open, and mean the same, in every later one.
func TestAVersion1TapeStillReplays(t *testing.T) {
	log := failing(t, exploring(testkit.Config{Runs: 1, Strategy: testkit.InOrder}, needle))
	assert.Contains(t, log, "the needle")
	assert.Contains(t, log, "needle.tape")
}

func TestATapeMayBeTypedAnyWay(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := filepath.Join("testdata", "tapes", t.Name())
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("not a tape"), 0o600))
	const typed = " V1 : 700, Z2,\r\n800 900,999,\r\n"
	t.Setenv("EDDY_TAPE", typed)
	assert.Contains(t, failing(t, exploring(testkit.Config{}, needle)), "EDDY_TAPE=v1:700,z2,800,900,999 ")
	t.Setenv("EDDY_TAPE", " ")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "A.TAPE"), []byte("\ufeff# why\r\n"+typed), 0o600))
	assert.Contains(t, failing(t, exploring(testkit.Config{}, needle)), "EDDY_TAPE=v1:700,z2,800,900,999 ")
}

func TestTheEnvironmentPicksTheSeedAndTheRuns(t *testing.T) {
	draws := func(cfg testkit.Config) []int {
		return outcomes(t, cfg, func(_ testing.TB, s *testkit.Sim) int { return s.Choose(1 << 30) })
	}
	want := draws(testkit.Config{Seed: 5, Runs: 3})
	t.Setenv("EDDY_SEED", " 5\r\n")
	t.Setenv("EDDY_RUNS", "3 ")
	assert.Equal(t, want, draws(testkit.Config{}))
	t.Setenv("EDDY_SEED", "Random")
	first := draws(testkit.Config{})
	assert.NotEqual(t, first, draws(testkit.Config{}))
}

func TestABadVariableIsNamed(t *testing.T) {
	for _, name := range []string{"EDDY_TAPE", "EDDY_SEED", "EDDY_RUNS", "EDDY_SAVE"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "-7")
			assert.Contains(t, failing(t, exploring(testkit.Config{}, needle)), "testkit: "+name)
		})
	}
}

// FuzzPlantedWake has a bug if PLANT is set. Its input lacks the prefix of version 2, as a fuzzer's may.
func FuzzPlantedWake(f *testing.F) {
	f.Add(append(make([]byte, 512), 1, 1, 1, 1, 1, 1, 1, 1))
	testkit.Fuzz(f, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		s.RunFaults(testkit.Faults{Hosts: []string{"a"}, Boot: func(string) {}, For: time.Second})
		e := s.Executor("e")
		p, n, seen := promise.New[int](e), 0, 0
		executor.Go(context.Background(), e, func(ctx context.Context) (int, error) {
			_, err := p.Future().Await(ctx)
			seen = n
			return 0, err
		})
		s.RunUntilIdle()
		p.Complete(1, nil)
		for range 30 {
			_ = e.Execute(func() { n++ })
		}
		s.RunUntilIdle()
		if s.Choose(2) == 1 && os.Getenv("PLANT") != "" {
			require.Equal(t, 30, seen, "it woke before all else was idle")
		}
	})
}

func TestAFuzzersInputWithFaultsRunsAsTheTapeThatIsPrintedForIt(t *testing.T) {
	tape := regexp.MustCompile(`EDDY_TAPE=\S+`).FindString(planted(t, "", "^FuzzPlantedWake$/^seed#0$"))
	require.NotEmpty(t, tape)
	assert.Contains(t, planted(t, "", "^FuzzPlantedWake$/^seed#0$", tape), "it woke before")
}
