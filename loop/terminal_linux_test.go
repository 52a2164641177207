package loop_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/loop"
)

// pseudoTerminal returns the two sides of a new terminal.
func pseudoTerminal(t *testing.T) (controller, device *os.File) {
	controller, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	var number uint32
	descriptor.With(controller, func(fd uintptr) {
		require.NoError(t, unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0))
		number, err = unix.IoctlGetUint32(int(fd), unix.TIOCGPTN)
	})
	require.NoError(t, err)
	device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return controller, device
}

// Guarantee C7.
func TestATerminalsHangUpEndsItsInputAndItsLastLine(t *testing.T) {
	r, lines := newRig(t), make(chan string, 2)
	e := &end{Script: loop.Handler{OnData: loop.Lines(64, func(_ *loop.Conn, line []byte) { lines <- string(line) })}}
	controller, device := pseudoTerminal(t)
	c, err := loop.AdoptFile(controller, r.Track(e), loop.ConnConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	say(t, device, "first\nlast")
	require.NoError(t, device.Close())
	require.NoError(t, r.Closed(e))
	assert.Equal(t, []string{"first", "last"}, []string{soon(t, lines), soon(t, lines)})
}

func TestAnIOErrorFromAnotherFileIsNoHangUp(t *testing.T) {
	f, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer f.Close()
	assert.False(t, descriptor.HungUp(f.Fd(), unix.EIO))
}
