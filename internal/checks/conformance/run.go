package conformance

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Run runs every case as a subtest, named for its function, in a World of its own.
func Run(t *testing.T, f Factory) {
	run(t, f, lifeCases, readCases, writeCases, closeCases, slowCases, moveCases, shutdownCases, packetCases,
		serveCases, serveShutdownCases, viewCases, livenessCases, drainCases, startTLSCases, admissionCases, fileCases, broadcastCases, packetViewCases,
		packetAddressCases, useCases, ownedCases)
}

// RunAddresses runs the cases in which the family of an address matters.
func RunAddresses(t *testing.T, f Factory) {
	run(t, f, lifeCases, packetCases, packetViewCases, packetAddressCases)
}

func run(t *testing.T, f Factory, cases ...[]func(*Rig)) {
	for _, test := range slices.Concat(cases...) {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) { test(NewRig(t, f(t))) })
	}
}
