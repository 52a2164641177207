//go:build race

package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// The race detector fails whichever test it speaks in, so the search is made by a process of its own.
func TestACounterThatTwoExecutorsShareIsFound(t *testing.T) {
	if os.Getenv("PLANT_RACE") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "PLANT_RACE=1", "EDDY_RUNS=1000")
		report, err := child.CombinedOutput()
		require.Error(t, err)
		require.Regexp(t, `(?s)DATA RACE.*race_test.go.*Previous.*race_test.go.*failed in run \d+.*a data race.*EDDY_TAPE`, string(report))
		t.Logf("%s", report)
		return
	}
	testkit.Explore(t, whole, system(bug{accept: func(s *testkit.Sim, svc *service) func(event) *promise.Future[struct{}] {
		meters, requests := s.Executors("webhooks", 2), 0
		return func(ev event) *promise.Future[struct{}] {
			_ = meters.Execute(func() { requests++ })
			return svc.accept(ev)
		}
	}}))
}
