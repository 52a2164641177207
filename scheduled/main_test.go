package scheduled_test

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

// times are instants since the start of a test. A bare number is nanoseconds.
type times = []time.Duration

// A rig is an executor under virtual time, and a record of what happened when.
type rig struct {
	*executor.Executor
	t     *testing.T
	began time.Time

	mu     sync.Mutex
	marks  times
	names  []string
	panics []error
}

// bubble runs body with a rig. A panic that body does not take from it fails the test.
func bubble(t *testing.T, body func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { body(t, newRig(t)) })
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, began: time.Now()}
	var err error
	r.Executor, err = executor.New(executor.Config{OnPanic: func(err error) { record(r, &r.panics, err) }})
	require.NoError(t, err)
	t.Cleanup(func() {
		<-r.ShutdownNow().Done()
		assert.Empty(t, take(r, &r.panics))
	})
	return r
}

func record[T any](r *rig, list *[]T, v T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, v)
}

// take empties one of r's lists once the bubble has come to rest.
func take[T any](r *rig, list *[]T) []T {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := slices.Clone(*list)
	*list = nil
	return taken
}

func (r *rig) elapsed() time.Duration { return time.Since(r.began) }

// mark is a task that records the time.
func (r *rig) mark() {
	assert.True(r.t, r.InLoop())
	record(r, &r.marks, r.elapsed())
}

// say returns a task that records name.
func (r *rig) say(name string) func() { return func() { record(r, &r.names, name) } }

// marksUntil lets time pass, and takes the marks made.
func (r *rig) marksUntil(end time.Duration) times {
	time.Sleep(end - r.elapsed())
	return take(r, &r.marks)
}

// namesUntil lets time pass, and takes the names said.
func (r *rig) namesUntil(end time.Duration) []string {
	time.Sleep(end - r.elapsed())
	return take(r, &r.names)
}

// busy keeps the executor in a task for d.
func (r *rig) busy(d time.Duration) {
	assert.NoError(r.t, r.Execute(func() { time.Sleep(d) }))
	synctest.Wait()
}

// working returns a task that marks, and then takes as long as the next of durations, if any is left.
func (r *rig) working(durations ...time.Duration) func() {
	return func() {
		r.mark()
		if len(durations) > 0 {
			time.Sleep(durations[0])
			durations = durations[1:]
		}
	}
}

func (r *rig) accepted(timer *scheduled.Timer, err error) *scheduled.Timer {
	assert.NoError(r.t, err)
	return timer
}

func (r *rig) after(delay time.Duration, task func()) *scheduled.Timer {
	return r.accepted(r.Schedule(delay, task))
}

func (r *rig) every10(task func()) *scheduled.Timer {
	return r.accepted(r.ScheduleAtFixedRate(10, 10, task))
}

// errOf returns f's error once the bubble has come to rest.
func errOf[T any](f *promise.Future[T]) error {
	synctest.Wait()
	_, err := f.Result()
	return err
}

// await lets time pass until f completes, and returns when that was.
func await[T any](r *rig, f *promise.Future[T]) (at time.Duration, v T, err error) {
	v, err = f.Await(r.t.Context())
	return r.elapsed(), v, err
}

func collected[T any](w weak.Pointer[T]) bool {
	synctest.Wait()
	runtime.GC()
	return w.Value() == nil
}
