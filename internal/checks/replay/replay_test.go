package replay

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

var (
	seeds  = flag.Int("seeds", 400, "how many runs to make; more than are recorded needs -update")
	show   = flag.Bool("show", false, "print each run")
	update = flag.Bool("update", false, "record the digests")
)

const record = "testdata/digests.txt"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestASeedGivesTheRunThatItGaveInTheLastRelease(t *testing.T) {
	text, err := os.ReadFile(record)
	require.NoError(t, err)
	recorded, current := strings.Fields(string(text)), make([]string, *seeds)
	for seed := range current {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			run := play(t, uint64(seed))
			if *show {
				fmt.Print(run)
			}
			if current[seed] = fmt.Sprintf("%.4x", sha256.Sum256([]byte(run))); !*update {
				require.Less(t, seed, len(recorded))
				assert.Equal(t, recorded[seed], current[seed])
			}
		})
	}
	if *update {
		require.NoError(t, os.WriteFile(record, []byte(strings.Join(current, "\n")+"\n"), 0o644))
	}
}
