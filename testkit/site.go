package testkit

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode"

	"github.com/eddy/eddy/internal/core/seam"
	"github.com/eddy/eddy/internal/core/site"
)

// An origin is where and when something was made.
type origin struct {
	kind seam.Kind
	site string // file:line, or empty if unknown
	step int    // zero if the test made it between steps
	echo bool   // the future of a timer or a task, which is open only while that is
}

func (o origin) on(track string) string {
	switch {
	case o.site == "":
		return fmt.Sprintf("%s on %s", o.kind, track)
	case o.kind == seam.Routine:
		return fmt.Sprintf("routine waiting at %s on %s", o.site, track)
	}
	return fmt.Sprintf("%s made at %s on %s", o.kind, o.site, track)
}

// originOf describes what the caller is making. What the library makes by itself inherits the site of its cause.
func (s *Sim) originOf(kind seam.Kind) origin { return s.originAt(kind, 0) }

// originAt is originOf that first tries pc, unless that is zero: the innermost caller that may be the user's.
func (s *Sim) originAt(kind seam.Kind, pc uintptr) origin {
	o := origin{kind: kind}
	if !s.journal.detailed {
		return o
	}
	if pc != 0 {
		o.site = site.At(pc).Line
	}
	if o.site == "" && kind != seam.Wake {
		f, echo := userFrame(nil)
		o.site, o.echo = f.Line, echo && kind == seam.Promise
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stepping.Load() {
		o.step = s.journal.current
		if o.site == "" {
			o.site = s.journal.cause
		}
	}
	return o
}

// userFrame returns the innermost caller that is the user's and not one of helpers, and whether Timer.Future or
// Submit or Async lies on the way there. Unwinding costs by the frame, so it looks at a few before it looks at many.
func userFrame(helpers map[string]bool) (found site.Frame, echo bool) {
	var pcs [64]uintptr
	from := 0
	for _, to := range [...]int{5, len(pcs)} {
		n := runtime.Callers(3+from, pcs[from:to])
		for _, pc := range pcs[from : from+n] {
			f := site.At(pc)
			if f.Line != "" && !helpers[f.Function] {
				return f, echo
			}
			echo = echo || strings.HasSuffix(f.Function, "/timers.(*Timer).Future") ||
				strings.HasSuffix(f.Function, "/executor.Submit[...]") || strings.HasSuffix(f.Function, "/executor.Async[...]")
		}
		from = to
	}
	return site.Frame{}, echo
}

// A line of a stack trace, or of testify's.
var frameLine = regexp.MustCompile(`^\s+(\S.*\.(?:go|s)):\d+( \+0x[0-9a-f]+)?\s*$`)

// withoutPlumbing takes eddy's own frames out of the stack traces in text.
func withoutPlumbing(text string) string {
	var kept []string
	for line := range strings.Lines(text) {
		m := frameLine.FindStringSubmatch(line)
		switch last := len(kept) - 1; {
		case m == nil || !site.IsPlumbing(m[1]):
			kept = append(kept, line)
		case last > 0 && !unicode.IsSpace(rune(kept[last][0])): // the function's name comes on a line of its own
			kept = kept[:last]
		}
	}
	return strings.Join(kept, "")
}
