// want package:"routines: true, unbalanced: 0"

// Threadmain brings one package's routines together with another's locked thread.
package main

import (
	_ "cases/thread"
	_ "cases/threadquiet" // want `in cases/threadlib, at lib.go:\d+, runtime.LockOSThread is left unbalanced`
)

func main() {}
