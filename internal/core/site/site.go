// Package site tells the user's lines from eddy's, for traces and logs.
package site

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A Frame is what a program counter stands for.
type Frame struct {
	Function string
	Line     string // as "file.go:12", or empty unless the code is the user's
}

var frames = struct {
	sync.Mutex
	at map[uintptr]Frame
}{at: map[uintptr]Frame{}}

// At returns the frame of a program counter that [runtime.Callers] gave.
func At(pc uintptr) Frame {
	frames.Lock()
	defer frames.Unlock()
	f, known := frames.at[pc]
	if !known {
		found, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		if f.Function = found.Function; isUsers(found) {
			f.Line = fmt.Sprintf("%s:%d", path.Base(found.File), found.Line)
		}
		frames.at[pc] = f
	}
	return f
}

// Unknown stands for a line that could not be found.
const Unknown = "an unknown line"

// First returns the first line among pcs that is the user's, or [Unknown].
func First(pcs ...uintptr) string {
	for _, pc := range pcs {
		if pc != 0 && At(pc).Line != "" {
			return At(pc).Line
		}
	}
	return Unknown
}

// Caller returns the innermost line of the calling goroutine that is the user's.
func Caller() string {
	var pcs [64]uintptr
	return First(pcs[:runtime.Callers(2, pcs[:])]...)
}

var (
	// The library is known by its files, since a closure that is inlined takes the name of its new home.
	moduleRoot = func() string {
		_, file, _, _ := runtime.Caller(0)
		return strings.TrimSuffix(file, "internal/core/site/site.go")
	}()
	// So is the standard library.
	standardRoot = func() string {
		var pc [1]uintptr
		runtime.Callers(0, pc[:])
		callers, _ := runtime.CallersFrames(pc[:]).Next()
		return strings.TrimSuffix(path.Dir(callers.File), "runtime")
	}()
	libraryDirs = []string{"promise", "scheduled", "executor", "netpoll", "loop", "group", "testkit", "internal"}

	// These call into the library, or into a test, on a user's behalf.
	middlemen = []string{
		"runtime.", "testing.", "iter.", "sync.", "context.", "slices.", "fmt.", "io.", "bufio.", "bytes.", "strings.",
		"net.", "net/", "crypto/", "encoding/", "compress/", "log/slog.", "github.com/stretchr/testify/",
	}
)

func inLibrary(file string) bool {
	inModule, ok := strings.CutPrefix(file, moduleRoot)
	dir, _, _ := strings.Cut(inModule, "/")
	return ok && slices.Contains(libraryDirs, dir)
}

// IsPlumbing reports whether a source file is eddy's own, or part of how Go runs a goroutine, a coroutine or a test.
func IsPlumbing(file string) bool {
	standard, _ := strings.CutPrefix(file, standardRoot)
	dir, _, _ := strings.Cut(standard, "/")
	return inLibrary(file) && !strings.HasSuffix(file, "_test.go") || slices.Contains([]string{"runtime", "iter", "testing"}, dir)
}

func isUsers(f runtime.Frame) bool {
	if inLibrary(f.File) {
		return strings.HasSuffix(f.File, "_test.go")
	}
	home := ""
	if file, ok := strings.CutPrefix(f.File, standardRoot); ok {
		home = path.Dir(file) + "."
	}
	return !slices.ContainsFunc(middlemen, func(prefix string) bool {
		return strings.HasPrefix(f.Function, prefix) || strings.HasPrefix(home, prefix)
	})
}
