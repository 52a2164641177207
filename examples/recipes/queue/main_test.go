package main

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const printed = `job 0: "done at attempt 1", <nil>
job 1: "done at attempt 2", <nil>
job 2: "done at attempt 3", <nil>
job 3: "", executor: queue is full: the pool has PoolConfig.MaxWaiting (1) functions waiting
`

func TestAcceptedJobsFinishAndTheOthersAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out))
		assert.Equal(t, printed, out.String())
	})
}

func TestAJobThatIgnoresItsTimeoutKeepsItsPlace(t *testing.T) {
	s := testkit.New(t)
	e := s.Executor("jobs")
	pool, err := executor.NewPool(executor.PoolConfig{MaxRunning: 2})
	require.NoError(t, err)
	var running atomic.Int32
	var results []*promise.Future[string]
	for range 6 {
		results = append(results, submit(e, pool, func(ctx context.Context) (string, error) {
			assert.LessOrEqual(t, running.Add(1), int32(2))
			defer running.Add(-1)
			_, _ = scheduled.Sleep(e, time.Minute).Await(context.WithoutCancel(ctx))
			return "", ctx.Err()
		}))
	}
	for _, f := range results {
		_, err := testkit.Await(s, f)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	}
}
