package manual

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
)

func stop(s executor.Service) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return s.Shutdown(ctx) // nil means that all the work is done.
}

func TestStopSaysWhatItCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := executor.New(executor.Config{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		executor.HoldFor(e, promise.New[int](e).Future())
		err = stop(e)
		require.ErrorIs(t, err, executor.ErrCutShort)
		assert.ErrorContains(t, err, "1 × hold taken at shutdown_test.go")
	})
}
