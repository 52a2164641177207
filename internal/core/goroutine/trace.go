package goroutine

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/eddy/eddy/internal/core/site"
)

// This file reads the text of [Stacks].

// A Picture is all the goroutines at one instant.
type Picture struct {
	traces     map[string][]byte   // by number
	coroutines map[string][]string // by the number of their creator
}

// TakePicture stops the world.
func TakePicture() Picture {
	p := Picture{map[string][]byte{}, map[string][]string{}}
	for trace := range bytes.SplitSeq(Stacks(), []byte("\n\n")) {
		number, _, _ := bytes.Cut(bytes.TrimPrefix(trace, []byte("goroutine ")), []byte(" "))
		p.traces[string(number)] = trace
		if _, origin, ok := bytes.Cut(trace, []byte("\ncreated by iter.Pull")); ok {
			origin, _, _ = bytes.Cut(origin, []byte("\n"))
			creator := string(origin[bytes.LastIndexByte(origin, ' ')+1:])
			p.coroutines[creator] = append(p.coroutines[creator], string(number))
		}
	}
	return p
}

// Of returns the trace of a goroutine, or of the coroutine that it has resumed, since it shows only that call itself. It also
// counts its other coroutines by where they wait.
func (p Picture) Of(number uint64) (atWork []byte, suspended map[string]int) {
	root := strconv.FormatUint(number, 10)
	atWork, suspended = p.traces[root], map[string]int{}
	for left := []string{root}; len(left) > 0; left = left[1:] {
		for _, coroutine := range p.coroutines[left[0]] {
			if trace := p.traces[coroutine]; !strings.HasPrefix(stateOf(trace), "coroutine") {
				atWork = trace
			} else if calls := CallsOf(trace); calls != "" {
				suspended[calls]++
			}
			left = append(left, coroutine)
		}
	}
	return bytes.Clone(atWork), suspended
}

func stateOf(trace []byte) string {
	header, _, _ := bytes.Cut(trace, []byte("\n"))
	_, state, _ := bytes.Cut(header, []byte("["))
	return string(state)
}

// WaitsForLock reports whether a trace is of a goroutine that waits for a mutex of package sync, as in a Once.
func WaitsForLock(trace []byte) bool {
	state := stateOf(trace)
	return strings.HasPrefix(state, "sync.Mutex") || strings.HasPrefix(state, "sync.RWMutex")
}

// CallsOf returns where a trace is in the user's code and in libraries, or "".
func CallsOf(trace []byte) string {
	var calls site.Calls
	for lines := strings.Split(string(trace), "\n")[1:]; len(lines) >= 2; lines = lines[1:] {
		place, isFrame := strings.CutPrefix(lines[1], "\t")
		arguments, colon := strings.LastIndexByte(lines[0], '('), strings.LastIndexByte(place, ':')
		if isFrame && arguments > 0 && colon > 0 && !strings.HasPrefix(lines[0], "created by ") {
			digits, _, _ := strings.Cut(place[colon+1:], " ")
			line, _ := strconv.Atoi(digits)
			calls.Add(lines[0][:arguments], place[:colon], line)
		}
	}
	return calls.String()
}
