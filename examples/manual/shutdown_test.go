package manual

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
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

func openLog(e *executor.Executor, file io.Closer, write func(context.Context, []string) error) (*executor.Batcher[string], error) {
	if _, err := e.OnStop(func(context.Context) error { return file.Close() }); err != nil {
		return nil, err
	}
	return executor.NewBatcher(e, executor.BatcherConfig{}, write) // It was made later, so it is flushed first.
}

type logFile struct{ events []string }

func (f *logFile) Close() error {
	f.events = append(f.events, "closed")
	return errors.New("disk full")
}

func TestTheLogIsFlushedBeforeItIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := executor.New(executor.Config{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		file := new(logFile)
		lines, err := openLog(e, file, func(_ context.Context, lines []string) error {
			file.events = append(file.events, strings.Join(lines, ","))
			return nil
		})
		require.NoError(t, err)
		lines.Add(t.Context(), "last")
		assert.ErrorContains(t, stop(e), "disk full")
		assert.Equal(t, []string{"last", "closed"}, file.events)
	})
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
