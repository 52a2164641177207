package source

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// A Step is a call, or the operation at which a Path ends.
type Step struct {
	Pos  token.Pos
	Name string
}

// A Path leads through calls to an operation. It is never empty.
type Path []Step

// After returns the path with a call put before it.
func (p Path) After(call Step) Path { return append(Path{call}, p...) }

// Last returns the operation.
func (p Path) Last() Step { return p[len(p)-1] }

// From returns the path from its last step in the text of fn, which is where the author of fn can act.
func (p Path) From(fn *Func) Path {
	for i, step := range slices.Backward(p) {
		if fn != nil && fn.Contains(step.Pos) {
			return p[i:]
		}
	}
	return p
}

// Describe returns a path as the subject of a sentence: "time.Sleep", or "os.Open (a.go:7, through load → read)".
func (p *Package) Describe(path Path) string {
	last := path.Last()
	if len(path) == 1 {
		return last.Name
	}
	var calls []string
	for _, step := range path[:len(path)-1] {
		calls = append(calls, step.Name)
	}
	return fmt.Sprintf("%s (%s, through %s)", last.Name, p.Where(last.Pos), strings.Join(calls, " → "))
}
