package testkit

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/eddy/eddy/internal/sim/tape"
)

// Explore runs body many times, each with a fresh Sim and other choices: the order in which executors take their
// steps, the sizes of reads and writes, and whatever faults cfg allows. No run breaks a guarantee of the library.
// At the first failure it shrinks the choices, and fails t with a report of the run and a command to replay it.
// Under -v it logs its progress, and at the end how many different schedules it has tried and which faults.
//
// body must use the t that it is given, on which require and Fatal work, also in callbacks. It must do the same each
// time that it is given the same choices; one that does not is reported. Some runs are made twice to find that out.
//
// Tapes saved under testdata/tapes/<test name> run first. These environment variables apply:
//
//	EDDY_TAPE   the one run to make, or the name of a .tape file that has it
//	EDDY_SEED   a number, or "random", in place of Config.Seed
//	EDDY_RUNS   in place of Config.Runs, unless the strategy is Exhaustive
//	EDDY_SAVE   if true, save the tape of a failure
//	EDDY_TRACE  a file for the trace of a failure, as by [Trace.WriteChrome], or "-" to log every step
func Explore(t *testing.T, cfg Config, body func(t testing.TB, s *Sim)) {
	t.Helper()
	explore(t, cfg, body)
}

func explore(t testing.TB, cfg Config, body func(testing.TB, *Sim)) {
	t.Helper()
	env := readEnvironment(t)
	x := newSearch(t, env.apply(cfg), body)
	defer x.tally.conclude(t)
	x.test(env)
}

// Find is like [Explore], but returns the failure, or nil, and does not fail t for it. It is for showing that a test
// can catch a bug. It reads no saved tape and no environment variable.
func Find(t testing.TB, cfg Config, body func(t testing.TB, s *Sim)) *Failure {
	t.Helper()
	x := newSearch(t, cfg, body)
	defer x.tally.conclude(t)
	return x.explore()
}

// Fuzz is [Explore] for a fuzz test: under go test -fuzz, the fuzzer supplies the tapes and steers them toward code
// that has not run. Each possible fault is then as likely as not, whatever its chance. Plain go test runs 16 tapes
// made from cfg.Seed, the saved tapes, and the fuzzer's corpus.
func Fuzz(f *testing.F, cfg Config, body func(t testing.TB, s *Sim)) {
	f.Helper()
	env := readEnvironment(f)
	cfg = env.apply(cfg)
	rng := rand.New(rand.NewPCG(cfg.Seed, 0))
	for i := range 16 {
		seed := make([]byte, 16*i)
		for j := range seed {
			seed[j] = byte(rng.IntN(2) * rng.IntN(128))
		}
		f.Add(append([]byte(tape.BytesPrefix), seed...))
	}
	for _, saved := range loadTapes(f) {
		f.Add(tape.Bytes(saved.script))
	}
	name := f.Name()
	f.Fuzz(func(t *testing.T, data []byte) {
		x := newSearch(t, cfg, body)
		if x.name, x.hurried = name, true; cfg.Tape == "" {
			x.script = tape.FromBytes(data)
		}
		_, failure := x.try(replaying(x.cfg, x.script), false)
		x.conclude(env, "with the fuzzer's tape", failure)
	})
}

// test makes the saved runs and then the new ones, and fails the test if one fails.
func (x *search) test(env environment) {
	x.t.Helper()
	if x.cfg.Tape != "" {
		x.conclude(env, "with the given tape", x.explore())
		return
	}
	saved := loadTapes(x.t)
	for _, s := range saved {
		if _, failure := x.try(replaying(x.cfg, s.script), false); failure != nil {
			x.conclude(env, "with "+s.path, failure)
		}
	}
	failure := x.explore()
	x.conclude(env, fmt.Sprintf("in run %d of seed %d", x.runs-len(saved), x.cfg.Seed), failure)
}

// conclude ends the test, unless it has passed.
func (x *search) conclude(env environment, when string, failure *Failure) {
	x.t.Helper()
	switch {
	case failure != nil && failure.Tape == "":
		x.t.Fatal(failure.Log)
	case failure != nil:
		x.t.Fatalf("testkit: failed %s\n\n%s\nreplay: %s\n%s",
			when, failure, replayCommand(x.name, failure.Tape), env.keep(x.name, failure))
	case x.skips == x.runs:
		x.t.Skip("testkit: every run was skipped")
	}
}
