// Vet runs the analyzers of go vet on source alone. go vet first compiles the standard library, which for each further
// platform takes longer than the tests do.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
