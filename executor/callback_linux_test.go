//go:build cgo

package executor_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/core/goroutine"
	"github.com/eddy/eddy/promise"
)

// Guarantee R2.
func TestAWaitInsideACallbackFromCIsRefused(t *testing.T) {
	tags := "-tags="
	if !goroutine.Cheap {
		tags += "purego"
	}
	out, err := exec.CommandContext(t.Context(), "go", "run", tags, "./testdata/callback").CombinedOutput()
	require.NoError(t, err, "%s", out)
	refusal := "executor: a routine cannot wait inside a callback from C: " + promise.ErrWouldBlock.Error()
	assert.Equal(t, strings.Repeat("<nil>\n"+refusal+"\n<nil>\n", 2), string(out))
}
