package site

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Calls is a stack in one line, innermost first, without eddy's frames or the runtime's.
type Calls []string

// Of a deep stack, this many of the innermost calls are shown, and as many of the outermost.
const shownCalls = 3

// CallsAt returns the stack that [runtime.Callers] gave.
func CallsAt(pcs []uintptr) (c Calls) {
	frames := runtime.CallersFrames(pcs)
	for more := len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		c.Add(f.Function, f.File, f.Line)
	}
	return c
}

// Add adds the next frame outward.
func (c *Calls) Add(function, file string, line int) {
	if !IsPlumbing(file) {
		*c = append(*c, fmt.Sprintf("%s (%s:%d)", function[strings.LastIndexByte(function, '/')+1:], path.Base(file), line))
	}
}

func (c Calls) String() string {
	if len(c) > 2*shownCalls {
		return c[:shownCalls].String() + " < … < " + c[len(c)-shownCalls:].String()
	}
	return strings.Join(c, " < ")
}

// OfFunction returns the name of a function, and where it begins.
func OfFunction(pc uintptr) string {
	fn := runtime.FuncForPC(pc)
	if fn == nil {
		return "an unknown function"
	}
	file, line := fn.FileLine(pc)
	return fmt.Sprintf("%s (%s:%d)", path.Base(fn.Name()), path.Base(file), line)
}
