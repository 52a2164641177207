package group

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
)

func TestAWatcherHearsOnceThatShutdownHasBegunUnlessItStopped(t *testing.T) {
	for name, begin := range map[string]func(*Group[*executor.Executor]){
		"gracefully": func(g *Group[*executor.Executor]) { g.ShutdownGracefully(time.Hour, time.Hour) },
		"now":        func(g *Group[*executor.Executor]) { g.ShutdownNow() },
	} {
		t.Run(name, func(t *testing.T) {
			g, err := NewExecutors(1, executor.Config{})
			require.NoError(t, err)
			var heard []string
			watch := func(who string) (stop func()) { return g.shutdown.watch(func() { heard = append(heard, who) }) }
			watch("early")
			watch("stopped")()
			g.ShutdownGracefully(-1, 0)
			assert.Empty(t, heard)

			begin(g)
			assert.Equal(t, []string{"early"}, heard)
			watch("late")
			assert.Equal(t, []string{"early", "late"}, heard)
			require.NoError(t, g.Shutdown(t.Context()))
			assert.Len(t, heard, 2)
		})
	}
}
