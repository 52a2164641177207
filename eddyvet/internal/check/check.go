// Package check is eddyvet's analyzer. It decides which of a function's effects are faults where that function runs, and
// words the messages.
package check

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/effect"
	"github.com/eddy/eddy/eddyvet/internal/lent"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// New returns the analyzer.
func New() *analysis.Analyzer {
	a := &analysis.Analyzer{
		Name:      "eddyvet",
		Doc:       "find mistakes in code that runs on eddy's executors",
		URL:       "https://" + api.Module + "/blob/main/docs/vet.md",
		FactTypes: []analysis.Fact{new(program)},
	}
	blockingTests := a.Flags.Bool("blockingtests", false, "report calls that block in test files too")
	a.Run = func(pass *analysis.Pass) (any, error) {
		c := &checker{pass: pass, blockingTests: *blockingTests}
		if usesEddy(pass) {
			c.checkPackage()
		}
		c.checkProgram()
		c.flush()
		return nil, nil
	}
	return a
}

// A checker checks one package.
type checker struct {
	*source.Package // nil if the package does not use eddy
	pass            *analysis.Pass
	blockingTests   bool

	hasRoutines bool
	unbalanced  []analysis.Diagnostic // faults only if the program has routines
	found       []analysis.Diagnostic
}

func usesEddy(pass *analysis.Pass) bool {
	for _, obj := range pass.TypesInfo.Uses {
		if api.IsEddy(obj.Pkg()) {
			return true
		}
	}
	return false
}

func (c *checker) checkPackage() {
	c.Package = source.New(c.pass)
	roots := c.Roots()
	finder := effect.NewFinder(c.Package, roots)
	mayBlock := c.mayBlock()
	for _, root := range roots {
		c.hasRoutines = c.hasRoutines || root.Place.IsRoutine()
		for _, target := range root.Targets {
			summary := finder.Of(target, root.Given)
			for _, e := range summary.Effects {
				if e.Kind != effect.Blocks || !mayBlock(root) {
					c.checkEffect(root, target.Func, e)
				}
			}
			if summary.Unbalanced != nil {
				c.noteUnbalanced(summary.Unbalanced, target.Func)
			}
			if root.Place == api.Borrower && target.Func != nil {
				c.checkLent(target.Func)
			}
		}
	}
	c.checkHolds(roots)
}

func (c *checker) checkEffect(root source.Root, fn *source.Func, e effect.Effect) {
	if e.MayBeReady && root.Place == api.Listener {
		return
	}
	path := e.Path.From(cmp.Or(e.Home, fn))
	pos, what := path[0].Pos, c.Describe(path)
	switch routine := root.Place.IsRoutine(); {
	case e.Kind == effect.Blocks:
		// To hold up an executor is the ordinary way to test what happens meanwhile.
		if c.blockingTests || !c.InTest(pos) && !c.InTest(root.Given.Pos()) {
			c.report("block", pos, "%s blocks the executor; %s", what, e.Advice)
		}
	case e.Kind == effect.Awaits && !routine && root.Place != api.Either:
		c.report("await", pos, "%s cannot wait in a callback that is not a routine, and fails with ErrWouldBlock; %s", what, e.Advice)
	case e.Kind == effect.WaitsLocked && routine:
		c.report("mutex", pos, "%s suspends the routine while it holds %s (%s), so the executor stops for good if it wants that "+
			"lock meanwhile; wait outside the lock, or use an executor.Mutex", what, e.Lock.Name, c.Where(e.Lock.Pos))
	case e.Kind == effect.WaitsPinned && routine:
		c.report("thread", pos, "%s suspends the routine after runtime.LockOSThread (%s), which ends the process; "+
			"call runtime.UnlockOSThread before the wait, or drop both, since the executor's thread is locked already", what, c.Where(e.Lock.Pos))
	case e.Kind == effect.SecuresView && routine:
		c.report("tls", pos, "%s is given a view in a routine, and holds its locks while that waits, so the executor stops for good if "+
			"another routine wants one; use ConnConfig.TLS or Conn.StartTLS, or move it into executor.Block", what)
	}
}

func (c *checker) checkLent(callback *source.Func) {
	for _, leak := range lent.Leaks(c.Package, callback) {
		path, name := leak.Path.From(callback), leak.Param.Name()
		c.report("kept", path[0].Pos, "%s is valid only until the callback returns, but is %s; copy it first, with bytes.Clone(%[1]s) or string(%[1]s), "+
			"or use a framing helper such as loop.Lines",
			name, c.Describe(path))
	}
}

func (c *checker) report(category string, pos token.Pos, format string, args ...any) {
	if !c.Ignored(pos) {
		c.found = append(c.found, analysis.Diagnostic{Pos: pos, Category: category, Message: fmt.Sprintf(format, args...)})
	}
}

// flush reports the first finding of each check at each position, in the order of the text.
func (c *checker) flush() {
	order := func(a, b analysis.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos, b.Pos), cmp.Compare(a.Category, b.Category))
	}
	slices.SortStableFunc(c.found, order)
	for _, d := range slices.CompactFunc(c.found, func(a, b analysis.Diagnostic) bool { return order(a, b) == 0 }) {
		c.pass.Report(d)
	}
}
