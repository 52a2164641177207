package tutorial

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const report = `Faults and notes:
0s  test    ann sends reserve
1s  test    ann sends pay
1s  office  the bank starts on ann
3s  office  the bank has charged ann
3s  test    bob sends reserve
3s  test    bob sends pay
3s  office  the bank starts on bob
5s  office  the bank has charged bob

The last steps:
step  time  executor  what
13    3s    office    timer from office.go:27

office_test.go:45: the seat was sold 2 times
`

func TestTheLastStepsTestFindsTheRaceOfTheStepBefore(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds and runs another test")
	}
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": {"6-test/pay.go": "5-shutdown/pay.go"}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, text, 0o600))

	out, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "./6-test").CombinedOutput()
	require.Error(t, err)
	for line := range strings.Lines(report) {
		assert.Contains(t, string(out), line)
	}
	assert.Regexp(t, `replay: EDDY_TAPE=.* github.com/\S+/examples/tutorial/6-test\n`, string(out))
}
