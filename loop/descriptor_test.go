//go:build linux && !eddy_portable

package loop_test

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
)

// watch registers f on Home, and returns it with what its OnClose gets.
func watch(r *rig, f *os.File, want netpoll.Events, onReady func(*loop.Descriptor, netpoll.Events)) (*loop.Descriptor, <-chan error) {
	closed := make(chan error, 2)
	d, err := loop.Watch(f, want, &loop.DescriptorHandler{OnReady: onReady, OnClose: func(_ *loop.Descriptor, err error) { closed <- err }})
	require.NoError(r.T, err)
	conformance.Must(r, r.Home.Register(d))
	return d, closed
}

func eventfd(t *testing.T, count uint) *os.File {
	fd, err := unix.Eventfd(count, unix.EFD_CLOEXEC)
	require.NoError(t, err)
	return os.NewFile(uintptr(fd), "eventfd")
}

// Guarantees C8, E1.
func TestAWatchedEventfdIsReportedWhileItIsWantedAndReady(t *testing.T) {
	onEachRig(t, func(t *testing.T, r *rig) {
		counts := make(chan uint64, 4)
		d, closed := watch(r, eventfd(t, 2), 0, func(d *loop.Descriptor, ready netpoll.Events) {
			assert.True(t, r.Home.InLoop())
			assert.Equal(t, netpoll.Readable, ready)
			var count [8]byte
			assert.NoError(t, errOf(d.Read(count[:])))
			counts <- binary.NativeEndian.Uint64(count[:])
		})
		require.NoError(t, errOf(d.Write(binary.NativeEndian.AppendUint64(nil, 3))))
		comesToRest(r, r.Home)
		assert.Empty(t, counts)
		d.Want(netpoll.Readable)
		assert.EqualValues(t, 5, soon(t, counts))
		assert.Same(t, netpoll.ErrAgain, errOf(d.Read(make([]byte, 8))))
		assert.ErrorIs(t, errOf(d.Read(make([]byte, 1))), syscall.EINVAL)

		require.NoError(t, d.Close())
		assert.ErrorIs(t, errOf(d.Read(make([]byte, 8))), net.ErrClosed)
		assert.ErrorIs(t, d.Close(), net.ErrClosed)
		assert.NoError(t, soon(t, closed))
	})
}

func TestAWatchedPipeTakesWhatFitsAndEndsWithEOF(t *testing.T) {
	r := newRig(t)
	out, in, err := os.Pipe()
	require.NoError(t, err)
	var got []byte
	reader, closed := watch(r, out, 0, func(d *loop.Descriptor, _ netpoll.Events) {
		p := make([]byte, 4096)
		n, err := d.Read(p)
		if got = append(got, p[:n]...); err != nil {
			assert.Same(t, io.EOF, err)
			assert.NoError(t, d.Close())
		}
	})
	writer, _ := watch(r, in, 0, func(d *loop.Descriptor, ready netpoll.Events) {
		assert.Equal(t, netpoll.Writable, ready)
		assert.NoError(t, d.Close())
	})
	text := conformance.Noise(2 << 20)
	n, err := writer.Write([]byte(text))
	assert.Same(t, netpoll.ErrAgain, err)
	assert.Positive(t, n)
	writer.Want(netpoll.Writable)
	reader.Want(netpoll.Readable)
	require.NoError(t, soon(t, closed))
	assert.Equal(t, text[:n], string(got))
}

// Guarantees E5, E6, S7.
func TestADescriptorClosesAtAPanicWhenTheLoopIsQuietOrAtTheTimeout(t *testing.T) {
	r, ignore := newRig(t), func(*loop.Descriptor, netpoll.Events) {}
	_, closed := watch(r, eventfd(t, 1), netpoll.Readable, func(*loop.Descriptor, netpoll.Events) { panic("boom") })
	assert.ErrorAs(t, soon(t, closed), new(*promise.PanicError))
	r.ExpectPanics(1)

	_, closed = watch(r, eventfd(t, 0), netpoll.Readable, ignore)
	assert.Zero(t, conformance.Must(r, r.Home.ShutdownGracefully(0, time.Hour)))
	assert.NoError(t, soon(t, closed))

	r = newRig(t)
	_, closed = watch(r, eventfd(t, 1), netpoll.Readable, ignore)
	assert.Equal(t, executor.Report{TimedOut: true, AbortedChannels: 1}, conformance.CutShort(r, r.Home.ShutdownGracefully(moment, moment)))
	assert.ErrorIs(t, soon(t, closed), executor.ErrShutdown)
}

// Guarantee C1.
func TestAFileThatCannotBePolledFailsToRegisterAndIsClosed(t *testing.T) {
	r, e := newRig(t), new(end)
	f, err := os.Create(filepath.Join(t.TempDir(), "regular"))
	require.NoError(t, err)
	c, err := loop.AdoptFile(f, r.Track(e), loop.ConnConfig{})
	require.NoError(t, err)
	assert.ErrorIs(t, conformance.Failure(r, r.Home.Register(c)), syscall.EPERM)
	assert.ErrorIs(t, conformance.Failure(r, c.Closed()), syscall.EPERM)
	assert.Empty(t, e.Events())

	assert.ErrorContains(t, errOf(loop.AdoptFile(f, nil, loop.ConnConfig{})), "closed file")
}
