package executor_test

import (
	"context"
	"regexp"
	"runtime/pprof"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
)

var labelsLine = regexp.MustCompile(`# labels: (.*)`)

// ownLabels returns those of the caller, as a profile shows them.
func ownLabels(context.Context) (string, error) {
	var profile strings.Builder
	err := pprof.Lookup("goroutine").WriteTo(&profile, 1)
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if found := labelsLine.FindStringSubmatch(stack); found != nil && strings.Contains(stack, "executor_test.ownLabels") {
			return found[1], err
		}
	}
	return "none", err
}

func TestWorkHasItsContextsLabelsAndOnlyOnTheExecutorThatOnes(t *testing.T) {
	e := newExecutor(t, executor.Config{Name: "billing"})
	ctx := pprof.WithLabels(bg, pprof.Labels("user", "ann"))
	blocked := func(ctx context.Context) (string, error) { return executor.Block(ctx, ownLabels) }
	assert.JSONEq(t, `{"executor":"billing", "user":"ann"}`, value(t, executor.Async(ctx, e, ownLabels)))
	assert.JSONEq(t, `{"executor":"billing"}`, value(t, executor.Async(bg, e, ownLabels)))
	assert.JSONEq(t, `{"user":"ann"}`, value(t, executor.Go(ctx, e, ownLabels)))
	assert.JSONEq(t, `{"user":"ann"}`, value(t, executor.Async(ctx, e, blocked)))
	assert.Equal(t, "none", value(t, executor.Async(bg, e, blocked)))

	on(t, e, func() bool {
		pprof.Do(bg, pprof.Labels("step", "parse"), func(context.Context) {})
		return true
	})
	assert.JSONEq(t, `{"executor":"billing"}`, value(t, executor.Submit(e, func() (string, error) { return ownLabels(bg) })))
}
