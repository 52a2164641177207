package testkit

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/eddy/eddy/internal/core/seam"
)

// An origin is where and when something was made.
type origin struct {
	kind seam.Kind
	site string // file:line, or empty if unknown
	step int    // zero if the test made it between steps
	echo bool   // the future of a timer or a task, which is open only while that is
}

func (o origin) on(track string) string {
	if o.site == "" {
		return fmt.Sprintf("%s on %s", o.kind, track)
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
		o.site = frameAt(pc).site
	}
	if o.site == "" {
		f, echo := userFrame(nil)
		o.site, o.echo = f.site, echo && kind == seam.Promise
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stepping.Load() {
		o.step = s.journal.steps
		if o.site == "" {
			o.site = s.journal.cause
		}
	}
	return o
}

// A frame is what a program counter stands for.
type frame struct {
	function string
	site     string // empty unless the code is the user's
}

// userFrame returns the innermost caller that is the user's and not one of helpers, and whether Timer.Future or
// Submit lies on the way there. Unwinding costs by the frame, so it looks at a few before it looks at many.
func userFrame(helpers map[string]bool) (found frame, echo bool) {
	var pcs [64]uintptr
	from := 0
	for _, to := range [...]int{5, len(pcs)} {
		n := runtime.Callers(3+from, pcs[from:to])
		for _, pc := range pcs[from : from+n] {
			f := frameAt(pc)
			if f.site != "" && !helpers[f.function] {
				return f, echo
			}
			echo = echo || strings.HasSuffix(f.function, "/timers.(*Timer).Future") || strings.HasSuffix(f.function, "/executor.Submit[...]")
		}
		from = to
	}
	return frame{}, echo
}

var frames = struct {
	sync.Mutex
	at map[uintptr]frame
}{at: map[uintptr]frame{}}

func frameAt(pc uintptr) frame {
	frames.Lock()
	defer frames.Unlock()
	f, known := frames.at[pc]
	if !known {
		found, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		if f.function = found.Function; isUsers(found) {
			f.site = fmt.Sprintf("%s:%d", path.Base(found.File), found.Line)
		}
		frames.at[pc] = f
	}
	return f
}

var (
	// The library is known by its files, since a closure that is inlined takes the name of its new home.
	moduleRoot = func() string {
		_, file, _, _ := runtime.Caller(0)
		return path.Dir(path.Dir(file)) + "/"
	}()
	libraryDirs = []string{"promise", "scheduled", "executor", "netpoll", "loop", "group", "testkit", "internal"}

	// These call into the library, or into a test, on a user's behalf.
	middlemen = []string{
		"runtime.", "testing.", "iter.", "sync.", "context.", "slices.", "fmt.", "io.", "log/slog.", "github.com/stretchr/testify/",
	}
)

func isUsers(f runtime.Frame) bool {
	inModule, ok := strings.CutPrefix(f.File, moduleRoot)
	dir, _, _ := strings.Cut(inModule, "/")
	if ok && slices.Contains(libraryDirs, dir) {
		return strings.HasSuffix(f.File, "_test.go")
	}
	return !slices.ContainsFunc(middlemen, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) })
}
