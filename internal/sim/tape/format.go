package tape

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	version  = 2 // the latest
	maxLanes = 1024

	// MaxChoices bounds what Parse accepts, since a few characters can stand for any number of zeros.
	MaxChoices = 1 << 22
)

// Format writes s on one line that needs no quoting: "v1:2,z14,1" is a two, fourteen zeros and a one. A slash begins
// the next lane, which needs version 2.
func Format(s Script) string {
	var lanes []string
	for _, values := range s.trimmed().Lanes {
		lanes = append(lanes, formatLane(values))
	}
	if len(lanes) > 1 {
		s.Version = version
	}
	return fmt.Sprintf("v%d:%s", s.Version, strings.Join(lanes, "/"))
}

func formatLane(values []int) string {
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
	return strings.Join(items, ",")
}

// Parse reads what Format wrote. Letter case, spaces, line ends and comments from # to the end of a line do not matter.
func Parse(text string) (Script, error) {
	var bare strings.Builder
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		bare.WriteString(strings.ToLower(line) + " ")
	}
	header, body, found := strings.Cut(bare.String(), ":")
	digits, marked := strings.CutPrefix(strings.TrimSpace(header), "v")
	v, err := strconv.Atoi(strings.TrimSpace(digits))
	switch {
	case !found || !marked || err != nil:
		return Script{}, errors.New(`not a tape: it does not begin with a version, such as "v1:"`)
	case v < 1 || v > version:
		return Script{}, fmt.Errorf("the tape has format version %d, and this release reads versions 1 to %d", v, version)
	}
	lanes := []string{body}
	if v > 1 {
		lanes = strings.SplitN(body, "/", maxLanes)
	}
	s, room := Script{Version: v}, MaxChoices
	for _, lane := range lanes {
		values, err := parseLane(lane, room)
		if err != nil {
			return Script{}, err
		}
		s.Lanes, room = append(s.Lanes, values), room-len(values)
	}
	return s.trimmed(), nil
}

func parseLane(body string, room int) (values []int, _ error) {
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
		if count > room-len(values) {
			return nil, fmt.Errorf("the tape has more than %d choices", MaxChoices)
		}
		for range count {
			values = append(values, v)
		}
	}
	return values, nil
}
