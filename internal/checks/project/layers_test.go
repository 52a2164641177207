package project

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// features are the parts of package executor that are built on its exported API, by the beginnings of their files' names.
// Each may also use what is declared in the files that follow it here.
var features = map[string][]string{
	"batcher":   {},
	"cron":      {},
	"actor":     {"seam_actors"},
	"directory": {"seam_actors", "actor"},
}

// Batchers and cron do not use the executor through these either.
var plumbing = []string{"seam", "timers", "waits", "goroutine"}

func TestFeaturesUseOnlyTheExportedAPIOfTheExecutor(t *testing.T) {
	const dir = "../../../executor"
	linux := build.Default
	linux.GOOS = "linux"
	pkg, err := linux.ImportDir(dir, 0)
	require.NoError(t, err)
	positions, files := token.NewFileSet(), []*ast.File{}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, 0)
		require.NoError(t, err)
		files = append(files, file)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	checked, err := (&types.Config{Importer: linuxImporter(t)}).Check(module+"executor", positions, files, info)
	require.NoError(t, err)

	fileOf := func(pos token.Pos) string { return filepath.Base(positions.Position(pos).Filename) }
	var breaches []string
	looked := map[string]bool{}
	for use, object := range info.Uses {
		for feature, others := range features {
			if !strings.HasPrefix(fileOf(use.Pos()), feature) {
				continue
			}
			looked[feature] = true
			declaredIn := func(prefix string) bool { return strings.HasPrefix(fileOf(object.Pos()), prefix) }
			private := object.Pkg() == checked && !object.Exported() && !declaredIn(feature) && !slices.ContainsFunc(others, declaredIn)
			backDoor := len(others) == 0 && object.Pkg() != nil && slices.Contains(plumbing, object.Pkg().Name())
			if private || backDoor {
				breaches = append(breaches, fmt.Sprintf("%v uses %s", positions.Position(use.Pos()), object.Name()))
			}
		}
	}
	slices.Sort(breaches)
	assert.Empty(t, strings.Join(breaches, "\n"))
	assert.Len(t, looked, len(features))
}
