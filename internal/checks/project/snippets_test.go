package project

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var imported = regexp.MustCompile(`(?m)^"(?:[\w./-]+/)?(\w+)"$`)

func TestCodeInTheManualIsCodeThatIsCompiled(t *testing.T) {
	sources, blocks := slices.Collect(maps.Values(files(t, ".go"))), 0
	for page, text := range files(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			blocks++
			found := slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, block[1]) })
			assert.True(t, found, "%s has code that is in no Go file:\n%s", page, block[1])
		}
	}
	assert.Positive(t, blocks)
}

// A snippet is a whole file, or whole declarations that use only packages and what their page has shown.
func TestCodeInTheManualIsWhole(t *testing.T) {
	packages := map[string]bool{}
	sources := files(t, ".go")
	for _, source := range sources {
		for _, name := range imported.FindAllStringSubmatch(source, -1) {
			packages[name[1]] = true
		}
	}
	for page, text := range files(t, ".md") {
		declarations := "package page\n"
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(block[1], "package ") {
				declarations += block[1]
				continue
			}
			whole := slices.ContainsFunc(slices.Collect(maps.Values(sources)), func(source string) bool { return strings.HasSuffix(source, block[1]) })
			assert.True(t, whole, "%s shows part of a file:\n%s", page, block[1])
		}
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, page, declarations, 0)
		require.NoError(t, err, declarations)
		cfg := types.Config{Error: func(err error) {
			if _, name, ok := strings.Cut(err.Error(), "undefined: "); ok {
				assert.True(t, packages[name], "%s uses %s, and does not show it", page, name)
			}
		}}
		_, _ = cfg.Check("page", fset, []*ast.File{file}, nil) // it fails for want of imports
	}
}

func TestTheTutorialShowsEveryFileOfItsSteps(t *testing.T) {
	var blocks []string
	for _, block := range goBlock.FindAllStringSubmatch(files(t, ".md")["docs/tutorial.md"], -1) {
		blocks = append(blocks, block[1])
	}
	shown := 0
	for name, source := range files(t, ".go") {
		if step, _ := path.Match("examples/tutorial/*/*.go", name); step && path.Base(name) != "main_test.go" {
			shown++
			_, code, _ := strings.Cut(source, "package main\n")
			assert.Contains(t, blocks, "package main\n"+code, name)
		}
	}
	assert.Positive(t, shown)
}

func TestOutputInTheManualIsOutputThatATestExpects(t *testing.T) {
	var tests strings.Builder
	for name, source := range files(t, "_test.go") {
		if strings.HasPrefix(name, "examples/") {
			tests.WriteString(strings.ReplaceAll(source, "\n// ", "\n"))
		}
	}
	pages := files(t, ".md")
	for _, page := range []string{"README.md", "docs/tutorial.md", "docs/recipes.md", "docs/stuck.md"} {
		blocks := textBlock.FindAllStringSubmatch(pages[page], -1)
		assert.NotEmpty(t, blocks, page)
		for _, block := range blocks {
			expected := strings.Contains(tests.String(), strings.TrimSpace(block[1]))
			assert.True(t, expected, "no test expects this of %s:\n%s", page, block[1])
		}
	}
}
