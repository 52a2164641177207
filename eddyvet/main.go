// Eddyvet finds mistakes in code that runs on eddy's executors: calls that block, waits in the wrong place, input that is
// kept, holds that are never released and threads that are left locked.
//
//	go vet -vettool="$(which eddyvet)" ./...
//
// The page docs/vet.md of eddy's manual describes each check.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/eddy/eddy/eddyvet/internal/check"
)

func main() { singlechecker.Main(check.New()) }
