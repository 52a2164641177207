package scheduled_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/core/seam"
)

// A tracer remembers the latest thing of each kind.
type tracer struct {
	open map[seam.Kind]func() bool
	runs int
}

func (*tracer) Complain(what string) { panic(what) }

func (tr *tracer) Trace(kind seam.Kind, open func() bool) func() {
	tr.open[kind] = open
	return func() { tr.runs++ }
}

func TestATracerSeesEachRunAndWhetherATimerAndItsFutureAreOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cfg executor.Config
		tr := &tracer{open: map[seam.Kind]func() bool{}}
		seam.Of(&cfg).Tracer = tr
		e, err := executor.New(cfg)
		require.NoError(t, err)

		var seen []int
		timer, err := e.ScheduleAtFixedRate(10, 10, func() { seen = append(seen, tr.runs) })
		require.NoError(t, err)
		timer.Future()
		time.Sleep(35 * time.Nanosecond)
		assert.True(t, tr.open[seam.Timer]())
		assert.True(t, tr.open[seam.Promise]())
		timer.Cancel()
		assert.False(t, tr.open[seam.Timer]())
		assert.False(t, tr.open[seam.Promise]())
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []int{1, 2, 3}, seen)
	})
}
