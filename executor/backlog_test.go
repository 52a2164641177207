package executor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

// Guarantees E2, E6.
func TestABacklogOfAfterTurnTasksGivesWayToTimersAndKeepsItsOrder(t *testing.T) {
	for _, from := range []string{"outside", "a task"} {
		t.Run(from, func(t *testing.T) {
			bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
				const n, timer = 1000, -1
				var ran journal[int]
				queue := func() {
					for i := range n {
						assert.NoError(t, e.AfterTurn(func() {
							time.Sleep(100 * time.Microsecond)
							ran.add(i)
						}))
					}
				}
				release := occupy(t, e)
				if from == "outside" {
					queue()
				} else {
					require.NoError(t, e.Execute(queue))
				}
				require.NoError(t, errOf(e.Schedule(time.Millisecond, ran.task(timer))))
				release()
				require.NoError(t, e.Shutdown(t.Context()))

				at := slices.Index(ran.all(), timer)
				require.Positive(t, at)
				assert.Less(t, at, 100)
				assert.Equal(t, upTo(n), slices.Delete(ran.all(), at, at+1))
			})
		})
	}
}

func TestAFewAfterTurnTasksEndTheirOwnTurnHoweverSlowTheyAre(t *testing.T) {
	bubble(t, executor.Config{}, func(t *testing.T, e *executor.Executor) {
		var ran journal[int]
		require.NoError(t, e.Execute(func() {
			assert.NoError(t, errOf(e.Schedule(0, ran.task(64))))
			for i := range 64 {
				assert.NoError(t, e.AfterTurn(func() {
					time.Sleep(time.Second)
					ran.add(i)
				}))
			}
		}))
		pass(time.Hour)
		assert.Equal(t, upTo(65), ran.all())
	})
}
