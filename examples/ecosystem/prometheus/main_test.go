package main

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAScrapeShowsTheQueueOfAnExecutorThatIsStuck(t *testing.T) {
	g, err := group.NewExecutors(2, executor.Config{Name: "worker"})
	require.NoError(t, err)
	gate := make(chan struct{})
	require.NoError(t, g.At(1).Execute(func() {
		gate <- struct{}{}
		<-gate
	}))
	<-gate
	for range 3 {
		require.NoError(t, g.At(1).Execute(func() {}))
	}
	assert.NoError(t, testutil.CollectAndCompare(collector(g), strings.NewReader(`
# HELP eddy_tasks_pending Tasks that wait to start.
# TYPE eddy_tasks_pending gauge
eddy_tasks_pending{executor="worker-0"} 0
eddy_tasks_pending{executor="worker-1"} 3
`), "eddy_tasks_pending"))
	close(gate)
	require.NoError(t, g.Shutdown(t.Context()))

	problems, err := testutil.CollectAndLint(collector(g))
	require.NoError(t, err)
	assert.Empty(t, problems)
}
