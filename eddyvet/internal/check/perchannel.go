package check

import (
	"go/ast"
	"slices"

	"github.com/eddy/eddy/eddyvet/internal/api"
	"github.com/eddy/eddy/eddyvet/internal/source"
)

// mayBlock returns a test for the handlers that may be on a group.PerChannel. A handler can get there in too many ways to
// follow, so in a package that uses one, that is every handler that is not evidently given to a shared loop.
func (c *checker) mayBlock() func(source.Root) bool {
	var perChannel bool
	var shared []source.Origin
	for _, file := range c.Files {
		for id := range source.All[*ast.Ident](file) {
			obj := c.TypesInfo.Uses[id]
			perChannel = perChannel || obj != nil && (api.PerChannel.Has(obj) || api.PerChannel.Has(api.TypeName(obj.Type())))
			if !api.SharedLoops.Has(obj) {
				continue
			}
			switch use := c.Parent(c.Whole(id)).(type) {
			case *ast.CallExpr:
				for _, argument := range use.Args {
					shared = append(shared, c.Origins(argument, nil)...)
				}
			case *ast.KeyValueExpr:
				shared = append(shared, c.Origins(use.Value, nil)...)
			}
		}
	}
	return func(root source.Root) bool {
		return perChannel && root.Place.OfChannel() && !slices.ContainsFunc(shared, func(o source.Origin) bool {
			return !o.Uncertain && o.Expr.Pos() <= root.Given.Pos() && root.Given.End() <= o.Expr.End()
		})
	}
}
