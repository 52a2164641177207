package check_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/eddy/eddy/eddyvet/internal/check"
)

// The cases are a module that uses the real eddy. A line has a "want" comment if and only if it is to be reported.
func TestFindingsAreThoseThatTheCasesWant(t *testing.T) {
	cases, err := filepath.Abs("../../testdata")
	require.NoError(t, err)

	output, err := exec.CommandContext(t.Context(), "go", "-C", cases, "mod", "download").CombinedOutput() // analysistest does not
	require.NoError(t, err, "%s", output)

	categories := map[string]bool{}
	for _, result := range analysistest.Run(t, cases, check.New(), "./...") {
		for _, d := range result.Action.Diagnostics {
			categories[d.Category] = true
			assert.Contains(t, d.Message, "; ", "the message does not go on to say what to write instead")
		}
	}
	assert.Equal(t, map[string]bool{
		"block": true, "await": true, "mutex": true, "kept": true, "hold": true, "thread": true, "tls": true, "ignore": true,
	}, categories)
}
