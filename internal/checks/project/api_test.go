package project

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "add what is new to api.txt")

const (
	module = "github.com/eddy/eddy/"
	record = "api.txt"
)

var public = []string{"promise", "scheduled", "executor", "netpoll", "loop", "group", "testkit"}

// Nothing here removes a line from the record: that takes an edit, which a review will see.
func TestExportedAPIIsTheRecordedOne(t *testing.T) {
	text, err := os.ReadFile(record)
	require.NoError(t, err)
	recorded, current := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), exported(t)

	require.Empty(t, missing(recorded, current), "removed or changed, which breaks programs")
	if *update {
		require.NoError(t, os.WriteFile(record, []byte(strings.Join(current, "\n")+"\n"), 0o644))
		return
	}
	assert.Empty(t, missing(current, recorded), "new, and there to stay once released: record it with -update")
}

func missing(lines, from []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(from, line) })
}

// linuxImporter reads the public packages, and those that they import, as compiled for Linux.
func linuxImporter(t *testing.T) types.Importer {
	if testing.Short() {
		t.Skip("it compiles the library once more")
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}")
	for _, name := range public {
		list.Args = append(list.Args, module+name)
	}
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux"), os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		files[path] = file
	}

	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}

// exported returns one line for each thing that a program could depend on. Package netpoll has the most on Linux.
func exported(t *testing.T) (lines []string) {
	imports := linuxImporter(t)
	for _, name := range public {
		pkg, err := imports.Import(module + name)
		require.NoError(t, err)
		for _, id := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(id); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, name+"."+id+line)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(object types.Object) []string {
	switch o := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" const %s = %s", spell(o.Type()), o.Val().ExactString())}
	case *types.TypeName:
		return describeType(o.Type())
	case *types.Var:
		return []string{" var " + spell(o.Type())}
	}
	return []string{" " + spell(object.Type())}
}

func describeType(t types.Type) []string {
	_, parameters, _ := strings.Cut(spell(t), "[")
	head := " type"
	if parameters != "" {
		head += "[" + parameters
	}
	var lines []string
	switch u := t.Underlying().(type) {
	case *types.Struct:
		lines = append(lines, head+" struct")
		for field := range u.Fields() {
			if field.Exported() {
				lines = append(lines, "."+field.Name()+" field "+spell(field.Type()))
			}
		}
	case *types.Interface: // all on one line, since to gain a method is a break too
		var methods []string
		for m := range u.Methods() {
			if m.Exported() {
				methods = append(methods, m.Name()+strings.TrimPrefix(spell(m.Type()), "func"))
			}
		}
		return []string{head + " interface{" + strings.Join(methods, "; ") + "}"}
	default:
		lines = append(lines, head+" "+spell(u))
	}
	onValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if name, receiver := m.Obj().Name(), " pointer method "; m.Obj().Exported() {
			if onValue.Lookup(nil, name) != nil {
				receiver = " method "
			}
			lines = append(lines, "."+name+receiver+spell(m.Type()))
		}
	}
	return lines
}

// spell leaves out the names of a function's parameters, which may change.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	var generics []string
	for p := range signature.TypeParams().TypeParams() {
		generics = append(generics, spell(p)+" "+spell(p.Constraint()))
	}
	tuple := func(vars *types.Tuple, variadic bool) string {
		var all []string
		for v := range vars.Variables() {
			all = append(all, spell(v.Type()))
		}
		if variadic {
			all[len(all)-1] = "..." + strings.TrimPrefix(all[len(all)-1], "[]")
		}
		return "(" + strings.Join(all, ", ") + ")"
	}
	text := "func[" + strings.Join(generics, ", ") + "]" + tuple(signature.Params(), signature.Variadic()) + " " + tuple(signature.Results(), false)
	return strings.TrimSuffix(strings.Replace(text, "func[]", "func", 1), " ()")
}
