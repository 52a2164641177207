//go:build !linux

// Bench measures eddy beside its peers, on Linux.
package main

import "log"

func main() {
	log.Fatal("bench: only Linux has the processor affinity and the back ends that it measures with")
}
