package source

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const directive = "//eddyvet:ignore"

type line struct {
	file   *token.File
	number int
}

func (p *Package) lineOf(pos token.Pos) line {
	file := p.Fset.File(pos)
	return line{file, file.PositionFor(pos, false).Line}
}

// Ignored reports whether a directive silences the line of pos.
func (p *Package) Ignored(pos token.Pos) bool { return p.ignored[p.lineOf(pos)] }

// indexDirectives notes the line of each directive that follows code, and the line below each that stands alone.
func (p *Package) indexDirectives(file *ast.File) {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			words := strings.Fields(comment.Text)
			if words[0] != directive {
				continue
			}
			if len(words) == 1 || words[1] == "//" {
				p.Report(analysis.Diagnostic{Pos: comment.Pos(), Category: "ignore",
					Message: "this directive has no reason, and so no effect; write " + directive + " and then why"})
				continue
			}
			at := p.lineOf(comment.Pos())
			if !p.followsCode(file, comment) {
				at.number++
			}
			p.ignored[at] = true
		}
	}
}

func (p *Package) followsCode(file *ast.File, comment *ast.Comment) bool {
	at := p.lineOf(comment.Pos())
	for n := range ast.Preorder(file) {
		if n.Pos() < comment.Pos() && (p.lineOf(n.Pos()) == at || n.End() <= comment.Pos() && p.lineOf(n.End()) == at) {
			return true
		}
	}
	return false
}
