package loop_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// Guarantee C24.
func TestADialsErrorMatchesTheCauseOfItsContext(t *testing.T) {
	why := errors.New("the cause")
	s := testkit.New(t)
	client := silentThenLive(t, s)

	ctx, cancel := context.WithCancelCause(t.Context())
	dial := client.Dial(ctx, "tcp", "name:80", nil, loop.ConnConfig{})
	s.Advance(time.Millisecond)
	require.False(t, dial.IsDone())
	cancel(why)
	_, err := testkit.Await(s, dial)
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, err, why)
	assert.False(t, os.IsTimeout(err))

	late, stop := context.WithTimeoutCause(t.Context(), 0, why)
	defer stop()
	_, err = testkit.Await(s, client.Dial(late, "tcp", "name:80", nil, loop.ConnConfig{}))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorIs(t, err, why)
	assert.True(t, os.IsTimeout(err))
}
