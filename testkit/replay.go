package testkit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/eddy/eddy/internal/sim/tape"
)

// An environment is what the variables that [Explore] lists say.
type environment struct {
	tape  string
	seed  *uint64
	runs  int
	save  bool
	trace string
}

func readEnvironment(t testing.TB) environment {
	t.Helper()
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	env := environment{tape: get("EDDY_TAPE"), trace: get("EDDY_TRACE")}
	if strings.EqualFold(filepath.Ext(env.tape), ".tape") {
		text, err := os.ReadFile(env.tape)
		if err != nil {
			t.Fatalf("testkit: EDDY_TAPE: %v", err)
		}
		env.tape = cmp.Or(string(text), " ")
	}
	if env.tape != "" {
		if _, err := parseTape("EDDY_TAPE", env.tape); err != nil {
			t.Fatal(err)
		}
	}
	if text := get("EDDY_SEED"); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if strings.EqualFold(text, "random") {
			seed = rand.Uint64()
		} else if err != nil {
			t.Fatalf(`testkit: EDDY_SEED is %q, not a whole number or "random"`, text)
		}
		env.seed = &seed
	}
	if text := get("EDDY_RUNS"); text != "" {
		var err error
		if env.runs, err = strconv.Atoi(text); err != nil || env.runs < 1 {
			t.Fatalf("testkit: EDDY_RUNS is %q, not a positive whole number", text)
		}
	}
	if text := get("EDDY_SAVE"); text != "" {
		var err error
		if env.save, err = strconv.ParseBool(strings.ToLower(text)); err != nil {
			t.Fatalf("testkit: EDDY_SAVE is %q, not 1, true, 0 or false", text)
		}
	}
	return env
}

func (env environment) apply(cfg Config) Config {
	if env.tape != "" {
		cfg.Tape = env.tape
	}
	if env.seed != nil {
		cfg.Seed = *env.seed
	}
	if env.runs > 0 && cfg.Strategy != Exhaustive {
		cfg.Runs = env.runs
	}
	return cfg
}

func parseTape(source, text string) (tape.Script, error) {
	script, err := tape.Parse(text)
	if err != nil {
		return script, fmt.Errorf("testkit: %s: %w", source, err)
	}
	return script, nil
}

// keep writes the files that were asked for, and says what it did or could do.
func (env environment) keep(test string, f *Failure) string {
	if !env.save && env.trace == "" {
		return "Add EDDY_SAVE=1 to keep the tape as a regression test, EDDY_TRACE=- for every step, or EDDY_TRACE=trace.json for a picture."
	}
	var notes []string
	write := func(path string, data []byte) {
		path, err := filepath.Abs(path)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)); err != nil {
			notes = append(notes, "could not write: "+err.Error())
		} else {
			notes = append(notes, "wrote "+path)
		}
	}
	if env.save {
		name := fmt.Sprintf("%.6x.tape", sha256.Sum256([]byte(f.Tape)))
		write(filepath.Join(tapeDir(test), name), fmt.Appendf(nil, "# A run of %s that once failed.\n%s\n", test, f.Tape))
	}
	if env.trace == "-" {
		notes = append(notes, "Every step:\n"+f.Trace.String())
	} else if env.trace != "" {
		var picture bytes.Buffer
		_ = f.Trace.WriteChrome(&picture) // a Buffer never fails
		write(env.trace, picture.Bytes())
	}
	return strings.Join(notes, "\n")
}

// unsafeInPath matches what some file system forbids, and the dots of "..".
var unsafeInPath = regexp.MustCompile(`[^\pL\pN/_#=,+-]`)

func tapeDir(test string) string {
	return filepath.Join("testdata", "tapes", filepath.FromSlash(unsafeInPath.ReplaceAllString(test, "_")))
}

type savedTape struct {
	path   string
	script tape.Script
}

func loadTapes(t testing.TB) (saved []savedTape) {
	t.Helper()
	dir := tapeDir(t.Name())
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("testkit: saved tapes: %v", err)
	}
	for _, file := range files {
		if !strings.EqualFold(filepath.Ext(file.Name()), ".tape") {
			continue
		}
		s := savedTape{path: filepath.Join(dir, file.Name())}
		text, err := os.ReadFile(s.path)
		if err == nil {
			s.script, err = parseTape(s.path, string(text))
		}
		if err != nil {
			t.Fatal(err)
		}
		saved = append(saved, s)
	}
	return saved
}

// maxInline is the longest tape that a replay command spells out.
const maxInline = 2000

// briefly returns the tape, or else the quoted name of a temporary file that holds it.
func briefly(tape string) string {
	if len(tape) <= maxInline {
		return tape
	}
	f, err := os.CreateTemp("", "eddy-*.tape")
	if err != nil {
		return tape
	}
	if _, err = f.WriteString(tape); errors.Join(err, f.Close()) != nil {
		return tape
	}
	return quoted(f.Name())
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// replayCommand is for a POSIX shell, anywhere in the module.
func replayCommand(test, tape string) string {
	levels := strings.Split(test, "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	pkg := "."
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" {
		pkg = strings.TrimSuffix(info.Path, ".test") // which the test of a main package does not have
		for _, setting := range info.Settings {
			if setting.Key == "-tags" { // the test may not exist without them
				pkg = "-tags " + setting.Value + " " + pkg
			}
		}
	}
	return fmt.Sprintf("EDDY_TAPE=%s go test -run %s %s", briefly(tape), quoted(strings.Join(levels, "/")), pkg)
}
