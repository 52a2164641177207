package testkit_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// inChild runs test in a process of its own, which has to fail, and returns what that prints. It is for what ends the process,
// leaves goroutines, or wakes the race detector.
func inChild(t *testing.T, test func(), env ...string) string {
	t.Helper()
	if os.Getenv("TESTKIT_CHILD") != "" {
		test()
		t.SkipNow()
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.timeout=1m", "-test.run="+strings.Join(levels, "/"))
	child.Env = append(append(os.Environ(), "TESTKIT_CHILD=1", "TMPDIR="+t.TempDir()), env...)
	output, err := child.CombinedOutput()
	require.Error(t, err, "%s", output)
	return string(output)
}

// tapeIn returns the setting with which a report's command begins.
func tapeIn(t *testing.T, report string) string {
	t.Helper()
	m := regexp.MustCompile(`replay: (EDDY_TAPE=\S+)`).FindAllStringSubmatch(report, -1)
	require.NotEmpty(t, m, report)
	return strings.ReplaceAll(m[len(m)-1][1], "'", "")
}
