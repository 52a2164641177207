package tape

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	version  = 3 // the latest
	maxLanes = 1024

	// MaxChoices bounds what Parse accepts, since a few characters can stand for any number of zeros.
	MaxChoices = 1 << 22
)

// Format writes s on one line that needs no quoting, in the first version that can hold it: "v1:2,z14,1" is a two,
// fourteen zeros and a one. A slash begins the next lane, from version 2 on, and a plus a list of switches, from version 3 on.
func Format(s Script) string {
	s = s.trimmed()
	switch {
	case s.Layout == Flat:
		return flatHeader + formatLists(s)
	case len(s.Switches) > 0:
		return "v3:" + formatLists(s)
	case len(s.Lanes) > 1:
		return "v2:" + formatLists(s)
	}
	return "v1:" + formatLists(s)
}

// flatHeader begins the text of a [Flat] script.
const flatHeader = "v3:="

// AppendNew appends the text of the choices since its last call. All that it has appended, put together, is a tape.
func (t *Tape) AppendNew(text []byte) []byte {
	if !t.headed {
		text, t.headed = append(text, flatHeader...), true
	}
	for ; t.written < len(t.values); t.written++ {
		text = append(strconv.AppendInt(text, int64(t.values[t.written]), 10), ',')
	}
	return text
}

func formatLists(s Script) string {
	var lanes []string
	for _, values := range s.Lanes {
		lanes = append(lanes, formatLane(values))
	}
	text := strings.Join(lanes, "/")
	for _, values := range s.Switches {
		text += "+" + formatLane(values)
	}
	return text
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
	return parseLists(body, v)
}

func parseLists(body string, v int) (s Script, err error) {
	lanes, switches := []string{body}, []string(nil)
	if rest, flat := strings.CutPrefix(strings.TrimSpace(body), "="); flat && v > 2 {
		lanes, s.Layout = []string{rest}, Flat
	} else if v > 1 {
		if v > 2 {
			switches = strings.SplitN(body, "+", maxLanes)
			body, switches = switches[0], switches[1:]
		}
		lanes = strings.SplitN(body, "/", maxLanes)
	}
	lists, room := make([][]int, len(lanes)+len(switches)), MaxChoices
	for i, text := range append(lanes, switches...) {
		if lists[i], err = parseLane(text, room); err != nil {
			return Script{}, err
		}
		room -= len(lists[i])
	}
	s.Lanes, s.Switches = lists[:len(lanes)], lists[len(lanes):]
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
