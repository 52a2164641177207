package manual

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// valueOf steps s until f has succeeded.
func valueOf[T any](t *testing.T, s *testkit.Sim, f *promise.Future[T]) T {
	t.Helper()
	v, err := testkit.Await(s, f)
	require.NoError(t, err)
	return v
}
