package stress

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/scheduled"
)

// later calls fn after d on a goroutine of its own. The audit waits for that.
func (r *round) later(d time.Duration, fn func()) {
	r.listened.Add(1)
	time.AfterFunc(d, func() {
		defer r.listened.Done()
		fn()
	})
}

// hold holds l for a moment, and checks that it closes meanwhile only if its report says so.
func (r *round) hold(l *loop.Loop, rng *rand.Rand) {
	if rng.IntN(2) == 0 {
		f := executor.HoldFor(l, scheduled.Sleep(r.loops, moment(rng)))
		follow(r, f)
		r.listened.Add(1) // The release comes after the listeners that f has by then, and this comes after the release.
		f.OnComplete(func(struct{}, error) { f.OnComplete(func(struct{}, error) { r.listened.Done() }) })
		return
	}
	release, err := l.Hold()
	if err != nil {
		assert.ErrorIs(r.t, err, executor.ErrShutdown)
		assert.GreaterOrEqual(r.t, l.State(), executor.Closed)
		return
	}
	var outlived atomic.Bool
	r.later(3*moment(rng), func() {
		outlived.Store(l.State() == executor.Terminated)
		release()
		release()
	})
	r.enter("holds", func() error {
		report, _ := l.Terminated().Result()
		return expect(!outlived.Load() || report.Abandoned > 0, "a loop ended under a hold, and reported %+v", report)
	})
}

// onQuiet adds a hook that starts more work.
func (r *round) onQuiet(l *loop.Loop, rng *rand.Rand) {
	var runs atomic.Int32
	own := rand.New(rand.NewPCG(rng.Uint64(), 0))
	err := l.OnQuiet(func() {
		r.on(l)
		runs.Add(1)
		assert.GreaterOrEqual(r.t, l.State(), executor.ShuttingDown)
		r.async(l, own, (*routine).sleep)
		r.misbehave(own.IntN(20))
	})
	r.enter("quiet hooks", func() error {
		return expect(err == nil && runs.Load() == 1 || err != nil && runs.Load() == 0, "OnQuiet gave %v, and the hook ran %d times", err, runs.Load())
	})
}
