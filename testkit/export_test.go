package testkit

import "testing"

// ExploreTB is Explore for the t of Record.
var ExploreTB = explore

// Record runs fn as a test whose fate does not become t's.
func Record(t testing.TB, fn func(t testing.TB)) (log string, failed, skipped bool) {
	r := &recorder{TB: t, onFail: func() {}}
	r.run(func() { fn(r) })
	return r.log.String(), r.failed, r.skipped
}
