package executor

import (
	"context"
	"runtime/pprof"
)

// This file is the labels that profiles show.

func (e *Executor) withLabel(ctx context.Context) context.Context {
	return pprof.WithLabels(ctx, pprof.Labels("executor", e.cfg.Name))
}

// restoreLabel undoes what a callback's pprof.Do has left. It comes with each turn and each look at the clock, since to
// do it for each task would slow a short one down.
func (e *Executor) restoreLabel() {
	if e.label != nil {
		pprof.SetGoroutineLabels(e.label)
	}
}

// labelsFor returns those of a routine that has ctx, or nil if they are the executor's alone.
func (e *Executor) labelsFor(ctx context.Context) (labels context.Context) {
	pprof.ForLabels(ctx, func(string, string) bool {
		labels = e.withLabel(ctx)
		return false
	})
	return labels
}
