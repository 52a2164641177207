package tape

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	version = 1

	// MaxChoices bounds what Parse accepts, since a few characters can stand for any number of zeros.
	MaxChoices = 1 << 22
)

// Format writes values on one line that needs no quoting: "v1:2,z14,1" is a two, fourteen zeros and a one.
func Format(values []int) string {
	var items []string
	zeros := 0
	for _, v := range trim(values) {
		switch {
		case v == 0:
			zeros++
			continue
		case zeros == 1:
			items = append(items, "0")
		case zeros > 1:
			items = append(items, "z"+strconv.Itoa(zeros))
		}
		items, zeros = append(items, strconv.Itoa(v)), 0
	}
	return fmt.Sprintf("v%d:%s", version, strings.Join(items, ","))
}

// Parse reads what Format wrote. Letter case, spaces, line ends and comments from # to the end of a line do not matter.
func Parse(text string) ([]int, error) {
	var bare strings.Builder
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		bare.WriteString(strings.ToLower(line) + " ")
	}
	header, body, found := strings.Cut(bare.String(), ":")
	digits, marked := strings.CutPrefix(strings.TrimSpace(header), "v")
	switch v, err := strconv.Atoi(strings.TrimSpace(digits)); {
	case !found || !marked || err != nil:
		return nil, errors.New(`not a tape: it does not begin with a version, such as "v1:"`)
	case v != version:
		return nil, fmt.Errorf("the tape has format version %d, and this release reads version %d", v, version)
	}

	var values []int
	for i, item := range strings.FieldsFunc(body, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		digits, zeros := strings.CutPrefix(item, "z")
		v, err := strconv.Atoi(digits)
		if err != nil || v < 0 {
			return nil, fmt.Errorf("item %d of the tape, %.20q, is neither a choice such as 3 nor a run of zeros such as z12", i+1, item)
		}
		count := 1
		if zeros {
			v, count = 0, v
		}
		if count > MaxChoices-len(values) {
			return nil, fmt.Errorf("the tape has more than %d choices", MaxChoices)
		}
		for range count {
			values = append(values, v)
		}
	}
	return trim(values), nil
}
