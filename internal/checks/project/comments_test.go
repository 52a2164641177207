package project

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sentences = regexp.MustCompile(`(?s)^[A-Z].*[.:]$`)

func TestEveryExportedNameIsInASentenceOfItsDocComment(t *testing.T) {
	checked := 0
	for name, source := range files(t, ".go") {
		if !slices.Contains(public, path.Dir(name)) || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
		require.NoError(t, err)
		for id, comment := range exportedNames(file) {
			checked++
			text := strings.TrimSpace(comment.Text())
			paragraph, _, _ := strings.Cut(text, "\n\n")
			named, whole := slices.Contains(strings.FieldsFunc(text, isNoLetter), id), sentences.MatchString(paragraph)
			assert.True(t, named && whole, "%s: %s has the comment %q", name, id, text)
		}
	}
	assert.Positive(t, checked)
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// exportedNames yields the functions, types, values, fields and methods that a file exports, each with its comment.
func exportedNames(file *ast.File) iter.Seq2[string, *ast.CommentGroup] {
	return func(yield func(string, *ast.CommentGroup) bool) {
		note := func(doc *ast.CommentGroup, names ...*ast.Ident) (exported bool) {
			for _, name := range names {
				exported = name.IsExported() && yield(name.Name, doc) || exported
			}
			return exported
		}
		var group *ast.CommentGroup
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.FuncDecl:
				if n.Recv == nil || ast.IsExported(strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*")) {
					note(n.Doc, n.Name)
				}
				return false
			case *ast.GenDecl:
				group = n.Doc
			case *ast.ValueSpec:
				note(cmp.Or(n.Doc, n.Comment, group), n.Names...)
				return false
			case *ast.TypeSpec:
				return note(cmp.Or(n.Doc, group), n.Name)
			case *ast.StructType:
				for _, field := range n.Fields.List {
					note(cmp.Or(field.Doc, field.Comment), field.Names...)
				}
			case *ast.InterfaceType:
				for _, method := range n.Methods.List {
					note(method.Doc, method.Names...)
				}
			}
			return true
		})
	}
}
