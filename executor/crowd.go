package executor

import (
	"math"
	"runtime"
	"time"

	"github.com/eddy/eddy/internal/core/spin"
)

// This file is how an executor sleeps while many goroutines are waiting for a P. The first of them to bring a task would wake it
// ahead of the rest, and each task would cost two switches of threads. So it is woken once half of them have brought one, or else
// when a goroutine that has joined their line for it gets its turn.

const (
	// longLine is how many goroutines make that worth while.
	longLine = 4
	// longestTurn is how long the line may take. If it takes longer, it is not tried for a hundred times as long.
	longestTurn = 5 * time.Millisecond
)

// crowdPatience returns how many tasks may pile up before the executor is woken, or zero if the first wakes it.
func (e *Executor) crowdPatience() uint8 {
	if e.cfg.Unlocked || e.spinner.Crowd() < longLine || e.seams.Host.Elapsed() < time.Duration(e.impatientUntil.Load()) {
		return 0
	}
	if crowd, _ := spin.Crowd(); crowd >= longLine {
		return uint8(min(crowd/2, math.MaxUint8))
	}
	return 0
}

func (e *Executor) standInLine() {
	joined := e.seams.Host.Elapsed()
	runtime.Gosched()
	if took := e.seams.Host.Elapsed() - joined; took > longestTurn {
		e.impatientUntil.Store(int64(joined + 100*took))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.endPatienceLocked()
}

func (e *Executor) endPatienceLocked() {
	e.patience = 0
	if e.incoming.len > 0 {
		e.signalLocked()
	}
}
