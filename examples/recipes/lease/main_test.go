package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const printed = `shutting down
renewed
renewed
the job has ended: <nil>
released
`

func TestTheLeaseIsRenewedDuringTheShutdownAndThenReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out))
		assert.Equal(t, printed, out.String())
	})
}

// A fake is a lease whose calls take 100 ms.
type fake struct {
	e                    *executor.Executor
	renewErr, releaseErr error
	renewals             int
	released             bool
}

func (f *fake) call(ctx context.Context, result error) error {
	_, err := scheduled.Sleep(f.e, 100*time.Millisecond).Await(ctx)
	return errors.Join(err, result)
}

func (f *fake) Renew(ctx context.Context) error {
	f.renewals++
	return f.call(ctx, f.renewErr)
}

func (f *fake) Release(ctx context.Context) error {
	f.released = true
	return f.call(ctx, f.releaseErr)
}

// shutDown gives 10 s to a job that takes so many half seconds.
func (f *fake) shutDown(t *testing.T, steps int) error {
	s := testkit.New(t)
	f.e = s.Executor("leader")
	require.NoError(t, lead(f.e, f, func(ctx context.Context) (err error) {
		for ; steps > 0 && err == nil; steps-- {
			_, err = scheduled.Sleep(f.e, 500*time.Millisecond).Await(ctx)
			assert.False(t, f.released, "the job ran without the lease")
		}
		return err
	}))
	_, err := testkit.Await(s, f.e.ShutdownGracefully(0, 10*time.Second))
	return err
}

func TestAJobKeepsTheLeasePastHalfOfTheTimeout(t *testing.T) {
	var f fake
	require.NoError(t, f.shutDown(t, 17))
	assert.Equal(t, 8, f.renewals)
	assert.True(t, f.released)
}

func TestAtTheTimeoutTheLeaseIsLeftToLapse(t *testing.T) {
	var f fake
	require.ErrorIs(t, f.shutDown(t, 100), executor.ErrCutShort)
	assert.False(t, f.released)
}

func TestARenewalThatFailsCancelsTheJob(t *testing.T) {
	f := fake{renewErr: errors.New("another has it")}
	require.ErrorIs(t, f.shutDown(t, 17), context.Canceled)
	assert.Equal(t, 1, f.renewals)
}

func TestAReleaseThatFailsFailsTheShutdown(t *testing.T) {
	f := fake{releaseErr: errors.New("the service is down")}
	assert.ErrorIs(t, f.shutDown(t, 1), f.releaseErr)
}
