package check

import (
	"fmt"
	"go/ast"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// A program is the fact that a package passes to its importers, about itself and all that it imports. An unbalanced thread
// is reported in the first package that has both it and a routine.
type program struct {
	HasRoutines bool
	Unbalanced  []string // the messages that wait for a routine, each with its position
}

func (*program) AFact() {}

func (p *program) String() string {
	return fmt.Sprintf("routines: %t, unbalanced: %d", p.HasRoutines, len(p.Unbalanced))
}

func (c *checker) noteUnbalanced(path source.Path, fn *source.Func) {
	if slices.ContainsFunc(path, func(step source.Step) bool { return c.Ignored(step.Pos) }) {
		return
	}
	path = path.From(fn)
	c.unbalanced = append(c.unbalanced, analysis.Diagnostic{Pos: path[0].Pos, Category: "thread", Message: c.Describe(path) +
		" is left unbalanced on an executor, which ends the process if a routine is suspended there; " +
		"pair LockOSThread with a deferred UnlockOSThread, or set the thread up in Config.OnThread"})
}

func (c *checker) checkProgram() {
	whole := program{HasRoutines: c.hasRoutines}
	var inherited []analysis.Diagnostic
	for _, file := range c.pass.Files {
		for _, spec := range file.Imports {
			imported := c.programOf(spec)
			whole.HasRoutines = whole.HasRoutines || imported.HasRoutines
			for _, message := range imported.Unbalanced {
				if !slices.Contains(whole.Unbalanced, message) {
					whole.Unbalanced = append(whole.Unbalanced, message)
					inherited = append(inherited, analysis.Diagnostic{Pos: spec.Pos(), Category: "thread", Message: message})
				}
			}
		}
	}
	for _, d := range c.unbalanced {
		whole.Unbalanced = append(whole.Unbalanced, fmt.Sprintf("in %s, at %s, %s", c.Pkg.Path(), c.Where(d.Pos), d.Message))
	}
	if whole.HasRoutines {
		whole.Unbalanced = nil
		c.found = append(c.found, c.unbalanced...)
		c.reportInherited(inherited)
	}
	if whole.HasRoutines || len(whole.Unbalanced) > 0 {
		c.pass.ExportPackageFact(&whole)
	}
}

// reportInherited reports at the imports, since a package cannot report in another's files.
func (c *checker) reportInherited(inherited []analysis.Diagnostic) {
	if len(inherited) > 0 && c.Package == nil {
		c.Package = source.New(c.pass)
	}
	for _, d := range inherited {
		if !c.Ignored(d.Pos) {
			c.pass.Report(d)
		}
	}
}

// programOf leaves out eddy itself, whose routines run only if the program asks for them.
func (c *checker) programOf(spec *ast.ImportSpec) (imported program) {
	if name := c.pass.TypesInfo.PkgNameOf(spec); name != nil && !api.IsEddy(name.Imported()) {
		c.pass.ImportPackageFact(name.Imported(), &imported)
	}
	return imported
}
