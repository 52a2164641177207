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
	for _, test := range slices.Concat(lifeCases, readCases, writeCases, closeCases, slowCases, moveCases, shutdownCases, packetCases,
		serveCases, serveShutdownCases, viewCases, livenessCases, drainCases, startTLSCases, admissionCases, fileCases, broadcastCases, packetViewCases,
		packetAddressCases, useCases, ownedCases) {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) { test(NewRig(t, f(t))) })
	}
}
