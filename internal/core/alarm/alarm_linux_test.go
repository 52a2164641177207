package alarm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAnAlarmIsInGosPollerAndRingsNoSoonerThanAsked(t *testing.T) {
	var a Alarm
	defer a.Close()
	for range 2 {
		start := time.Now()
		a.Set(time.Millisecond)
		require.NoError(t, a.file.SetReadDeadline(start.Add(time.Minute)), "only a polled file has deadlines")
		_, err := a.file.Read(make([]byte, 8))
		require.NoError(t, err)
		assert.GreaterOrEqual(t, time.Since(start), time.Millisecond)
	}
}

func TestAnAlarmHasADescriptorOnlyFromItsFirstUseUntilClose(t *testing.T) {
	var a Alarm
	a.Set(longest + 1)
	assert.Nil(t, a.file)
	a.Set(time.Hour)
	require.NoError(t, unix.TimerfdGettime(a.fd, new(unix.ItimerSpec)))
	a.Close()
	assert.ErrorIs(t, unix.TimerfdGettime(a.fd, new(unix.ItimerSpec)), unix.EBADF)
}
