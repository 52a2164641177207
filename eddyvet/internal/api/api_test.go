package api

import (
	"go/types"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gopackages "golang.org/x/tools/go/packages"
)

// load finds eddy through the module of the test cases, which replaces it with this checkout.
func load(mode gopackages.LoadMode, patterns ...string) ([]*gopackages.Package, error) {
	return gopackages.Load(&gopackages.Config{Mode: gopackages.NeedName | mode, Dir: "../../testdata"}, patterns...)
}

var loadEddy = sync.OnceValues(func() ([]*gopackages.Package, error) {
	var paths []string
	for _, name := range packages {
		paths = append(paths, Module+"/"+name)
	}
	return load(gopackages.NeedTypes, paths...)
})

// declared yields what the packages export, with the methods and fields of their types.
func declared(t *testing.T, loaded []*gopackages.Package) iter.Seq[types.Object] {
	var all []types.Object
	for _, pkg := range loaded {
		require.Empty(t, pkg.Errors)
		for _, name := range pkg.Types.Scope().Names() {
			obj := pkg.Types.Scope().Lookup(name)
			if !obj.Exported() {
				continue
			}
			all = append(all, obj)
			if named, ok := types.Unalias(obj.Type()).(*types.Named); ok && isTypeName(obj) {
				all = append(all, members(named)...)
			}
		}
	}
	return slices.Values(all)
}

func isTypeName(obj types.Object) bool {
	_, ok := obj.(*types.TypeName)
	return ok
}

// members includes the methods that an embedded field brings, which may be of a type that is not exported.
func members(named *types.Named) (all []types.Object) {
	for _, t := range []types.Type{named, types.NewPointer(named)} {
		for method := range types.NewMethodSet(t).Methods() {
			all = append(all, method.Obj())
		}
	}
	if s, ok := named.Underlying().(*types.Struct); ok {
		for field := range s.Fields() {
			all = append(all, field)
		}
	}
	return all
}

// exported returns eddy's API by name.
func exported(t *testing.T) map[string]types.Object {
	loaded, err := loadEddy()
	require.NoError(t, err)
	found := map[string]types.Object{}
	for obj := range declared(t, loaded) {
		if obj.Exported() && obj.Pkg() != nil && strings.HasPrefix(obj.Pkg().Path(), Module) {
			found[Short(obj)] = obj
		}
	}
	return found
}

func TestEveryPublicPackageIsKnown(t *testing.T) {
	loaded, err := load(0, Module+"/...")
	require.NoError(t, err)
	var public []string
	for _, pkg := range loaded {
		name := strings.TrimPrefix(pkg.PkgPath, Module+"/")
		if !strings.HasPrefix(name, "examples/") && !slices.Contains(strings.Split(name, "/"), "internal") {
			public = append(public, name)
		}
	}
	assert.ElementsMatch(t, public, packages)
}

func TestEveryFunctionThatEddyTakesHasAPlace(t *testing.T) {
	taken := map[string]int{}
	for name, obj := range exported(t) {
		switch obj := obj.(type) {
		case *types.Func:
			if n := len(functionParams(obj.Signature())); n > 0 {
				taken[name] = n
			}
		case *types.Var:
			if obj.IsField() && isFunction(obj.Type()) {
				taken[name] = 1
			}
		}
	}
	for name, n := range taken {
		assert.Len(t, places[name], n, "places.go must say where each function of %s runs", name)
	}
	for name := range places {
		assert.Positive(t, taken[name], "places.go has %s, which is gone or takes no function", name)
	}
}

func TestSetsNameOnlyWhatEddyHas(t *testing.T) {
	all := exported(t)
	for _, name := range slices.Concat(sets...) {
		assert.NotNil(t, all[name], "sets.go has %s, which is gone", name)
	}
}

// A call that takes a context and returns no future does its work before it returns, so it probably waits.
func TestEveryCallThatLooksLikeAWaitIsKnown(t *testing.T) {
	others := []string{
		"executor.Directory.TellAsync", "executor.NewScope", "executor.UntilShutdown", "executor.WhyStopping",
		"scheduled.WithTimeout", "loop.Resolver.LookupNetIP", "testkit.Host.DialContext",
	}
	for name, obj := range exported(t) {
		fn, ok := obj.(*types.Func)
		if !ok || fn.Signature().Params().Len() == 0 || Full(TypeName(fn.Signature().Params().At(0).Type())) != "context.Context" {
			continue
		}
		results := fn.Signature().Results()
		if results.Len() > 0 && Futures.Has(TypeName(results.At(0).Type())) || fn.Name() == "Shutdown" || slices.Contains(others, name) {
			continue
		}
		assert.True(t, Awaits.Has(fn) || Suspends.Has(fn), "if %s waits, sets.go must say so", name)
	}
}

func TestNamesAreInTheStandardLibrary(t *testing.T) {
	all := slices.Concat(standard...)
	var paths []string
	for _, name := range all {
		path, _, _ := strings.Cut(name, ".")
		paths = append(paths, path)
	}
	slices.Sort(paths)
	loaded, err := load(gopackages.NeedTypes, slices.Compact(paths)...)
	require.NoError(t, err)
	found := map[string]bool{}
	for obj := range declared(t, loaded) {
		found[Full(obj)] = true
	}
	for _, name := range all {
		assert.True(t, found[name], "standard.go has %s, which does not exist", name)
	}
}
