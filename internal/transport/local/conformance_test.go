package local_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/eddy/eddy/internal/checks/conformance"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) conformance.World { return conformance.RealTime(t, "local") })
}
