// Package api holds what the checks know about eddy's API and about the standard library.
package api

import (
	"go/types"
	"slices"
	"strings"
)

// Module is the path of eddy's module.
const Module = "github.com/eddy/eddy"

// packages are those that a user of eddy can import.
var packages = []string{"executor", "group", "loop", "netpoll", "promise", "scheduled", "testkit"}

// IsEddy reports whether pkg is one of eddy's public packages.
func IsEddy(pkg *types.Package) bool {
	if pkg == nil {
		return false
	}
	name, ok := strings.CutPrefix(pkg.Path(), Module+"/")
	return ok && slices.Contains(packages, name)
}

// Eddy returns a name such as "executor.Go" or "loop.Handler.OnData", or "" if obj is not eddy's.
func Eddy(obj types.Object) string {
	if obj == nil || !IsEddy(obj.Pkg()) {
		return ""
	}
	return Short(obj)
}

// Full returns a name that starts with the import path, such as "net/http.Client.Do", or "" if obj has no package.
func Full(obj types.Object) string {
	if obj == nil || obj.Pkg() == nil {
		return ""
	}
	return obj.Pkg().Path() + "." + Member(obj)
}

// Short returns a name as a message shows it, such as "http.Client.Do". The object must have a package.
func Short(obj types.Object) string { return obj.Pkg().Name() + "." + Member(obj) }

// Member returns the name of obj, after that of its type if it is a method or a field.
func Member(obj types.Object) string {
	var owner types.Object
	switch obj := obj.(type) {
	case *types.Func:
		if recv := obj.Signature().Recv(); recv != nil {
			owner = TypeName(recv.Type())
		}
	case *types.Var:
		if obj.IsField() {
			owner = structOf(obj.Origin())
		}
	}
	if owner == nil {
		return obj.Name()
	}
	return owner.Name() + "." + obj.Name()
}

// TypeName returns the name of t, or of what t points to. It returns nil if there is none.
func TypeName(t types.Type) types.Object {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

// structOf returns the package-level type that declares a field, or nil.
func structOf(field *types.Var) types.Object {
	scope := field.Pkg().Scope()
	for _, name := range scope.Names() {
		obj, isType := scope.Lookup(name).(*types.TypeName)
		if !isType || obj.IsAlias() {
			continue
		}
		if s, ok := obj.Type().Underlying().(*types.Struct); ok && slices.Contains(slices.Collect(s.Fields()), field) {
			return obj
		}
	}
	return nil
}
