package executor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTimeThatAnotherReportStoppedTheWorldIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := New(Config{StallThreshold: time.Second})
		require.NoError(t, err)
		w := e.stalls
		w.Begin()
		defer w.End()
		now, dumpTime := w.since+time.Minute, w.dumpTime+time.Minute

		_, request := w.stalled(now+time.Second-1, dumpTime)
		assert.Nil(t, request)
		held, request := w.stalled(now+time.Second, dumpTime)
		assert.NotNil(t, request)
		assert.Equal(t, time.Second, held)
	})
}
