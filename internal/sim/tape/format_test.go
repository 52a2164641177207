package tape_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/sim/tape"
)

func TestFormatCountsZerosAndDropsTheLast(t *testing.T) {
	assert.Equal(t, "v1:2,0,1,z3,12", tape.Format(v1(2, 0, 1, 0, 0, 0, 12, 0, 0)))
	assert.Equal(t, "v1:", tape.Format(v1(0)))
	lanes, err := tape.Parse(" V2 : 1 / / z2, 3, 0 / 0")
	require.NoError(t, err)
	assert.Equal(t, "v2:1//z2,3", tape.Format(lanes))
}

func TestATapeIsTheSameHoweverItIsTyped(t *testing.T) {
	for _, text := range []string{
		"v1:2,z2,1", "V1:2,Z2,1", " v1 : 2 , z2 , 1 ,\n", "v1:2 0 0 1 z9", "\ufeffv1:2,\r\nz2,\r\n1\r\n",
		"# note: why\nv1:2 # first\rz2\t1", "v1:2,\u00a0z2,1",
	} {
		values, err := tape.Parse(text)
		assert.NoError(t, err, text)
		assert.Equal(t, v1(2, 0, 0, 1), values, text)
	}
}

func TestABadTapeGetsAnErrorThatNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "does not begin with a version",
		"1,2":                     "does not begin with a version",
		"vx:1":                    "does not begin with a version",
		"v4:1":                    "format version 4, and this release reads versions 1 to 3",
		"v3:1+1/1":                `"1/1"`,
		"v1:1/2":                  `"1/2"`,
		"v1:1,-2":                 `item 2 of the tape, "-2"`,
		"v1:z":                    `item 1 of the tape, "z"`,
		"v1:1\nv1:2":              `item 2 of the tape, "v1:2"`,
		"v1:99999999999999999999": "item 1",
		"v1:1,z4194304":           "more than 4194304 choices",
	} {
		_, err := tape.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzWhatParsesIsWrittenAndReadAgain(f *testing.F) {
	for _, text := range []string{"v1:", "v1:2,z14,1", "# c\r\nV1 : 0 3,,Z2 7", "v2:1//2", "v3:1/2+ +z3,1", "v3:=1,2", "v1:z-1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := tape.Parse(text)
		if err != nil {
			require.Zero(t, values)
			return
		}
		require.LessOrEqual(t, len(slices.Concat(values.Lanes...)), tape.MaxChoices)
		clean := tape.Format(values)
		for _, spelling := range []string{clean, strings.ToUpper(clean), strings.ReplaceAll(text, "\n", " \r\n")} {
			again, err := tape.Parse(spelling)
			require.NoError(t, err)
			require.Equal(t, clean, tape.Format(again))
		}
	})
}
