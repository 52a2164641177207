package loop_test

import (
	"errors"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport/descriptor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
)

// otherHolder duplicates v's descriptor. It returns a function that clears O_NONBLOCK for both, as os/exec does.
func otherHolder(t *testing.T, v any) (makeBlocking func()) {
	dup, err := -1, errors.ErrUnsupported
	descriptor.With(v, func(fd uintptr) { dup, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Close(dup)) })
	return func() { require.NoError(t, unix.SetNonblock(dup, false)) }
}

// Guarantee C15.
func TestAListenerThatAnotherHolderMakesBlockingDoesNotStopItsLoop(t *testing.T) {
	for name, wrap := range map[string]func(net.Listener) net.Listener{
		"bare":    func(nl net.Listener) net.Listener { return nl },
		"wrapped": func(nl net.Listener) net.Listener { return struct{ net.Listener }{nl} },
	} {
		t.Run(name, func(t *testing.T) {
			r, nl := newRig(t), plainListen(t, "tcp")
			makeBlocking := otherHolder(t, nl)
			ln, err := loop.AdoptListener(wrap(nl), loop.ListenConfig{Handler: echoHandler})
			require.NoError(t, err)
			conformance.Must(r, r.Home.Register(ln))
			defer func() { // This ends an accept that has blocked in the kernel.
				if nc, err := net.Dial("tcp", ln.Addr().String()); err == nil {
					_ = nc.Close()
				}
			}()
			for range 3 {
				makeBlocking()
				roundTrip(t, plainDial(t, ln.Addr()), "served")
			}
			r.On(r.Home, func() { assert.NoError(t, ln.Close()) })
		})
	}
}

// Guarantee C15.
func TestAPipeThatAnotherHolderMakesBlockingHoldsUpNothing(t *testing.T) {
	r, e := newRig(t), new(end)
	out, in, err := os.Pipe()
	require.NoError(t, err)
	defer out.Close()
	makeBlocking := otherHolder(t, in)
	c, err := loop.AdoptFile(in, r.Track(e), loop.ConnConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	makeBlocking()
	text := conformance.Noise(2 << 20)
	r.Write(c, text)
	hear(t, out, text[:1])
	r.Works()
	hear(t, out, text[1:])
}

// Guarantee C15.
func TestAWatchedFileThatAnotherHolderMakesBlockingStillSaysTryAgain(t *testing.T) {
	r := newRig(t)
	out, in, err := os.Pipe()
	require.NoError(t, err)
	defer in.Close()
	makeBlocking := otherHolder(t, out)
	d, err := loop.Watch(out, 0, &loop.DescriptorHandler{OnReady: func(*loop.Descriptor, netpoll.Events) {}})
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(errors.Join(err, out.Close()))
	}
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(d))
	makeBlocking()
	r.On(r.Home, func() { assert.Same(t, netpoll.ErrAgain, errOf(d.Read(make([]byte, 1)))) })
}

// An opaque connection takes the blocking transport, which can find the socket inside it.
type opaque struct{ net.Conn }

func (o opaque) NetConn() net.Conn { return o.Conn }

// Guarantees C15, S4.
func TestAWrappedConnectionIsNotLeftBlocking(t *testing.T) {
	r, nl := newRig(t), plainListen(t, "tcp")
	defer nl.Close()
	nc := plainDial(t, nl.Addr())
	peer, err := nl.Accept()
	require.NoError(t, err)
	defer peer.Close()
	otherHolder(t, nc)()
	c, err := loop.Adopt(opaque{nc}, r.Track(conformance.Echoing()), loop.ConnConfig{})
	require.NoError(t, err)
	conformance.Must(r, r.Home.Register(c))
	roundTrip(t, peer, "served")
	descriptor.With(nc, func(fd uintptr) {
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		assert.NotZero(t, flags&unix.O_NONBLOCK, err)
	})
}

// fastOpen makes connect return at once and send nothing, as it does when the kernel has the server's cookie.
func fastOpen(fd uintptr) error {
	return errors.Join(
		unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_FASTOPEN_NO_COOKIE, 1),
		unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, 1),
	)
}

// Guarantee C15.
func TestAFastOpenDialReachesItsPeerBeforeItOpensAndAnAdoptedOneMustHave(t *testing.T) {
	r, server, nl := newRig(t), conformance.Echoing(), plainListen(t, "tcp")
	defer nl.Close()
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		closed := raw.Control(func(fd uintptr) { err = fastOpen(fd) })
		return errors.Join(closed, err)
	}}
	nc, err := dialer.Dial("tcp", nl.Addr().String())
	if err != nil {
		t.Skip(err)
	}
	defer nc.Close()
	descriptor.With(nc, func(fd uintptr) { _, err = unix.Getpeername(int(fd)) })
	if err == nil {
		t.Skip("the kernel does not put off the connect")
	}
	assert.ErrorContains(t, errOf(loop.Adopt(nc, nil, loop.ConnConfig{})), "Fast Open")

	client := &end{Config: loop.ConnConfig{Socket: netpoll.Options{Control: fastOpen}}}
	c := conformance.Must(r, r.Dial(t.Context(), r.Listen(server).Addr(), client))
	r.Saw(server, "open")
	r.Write(c, "ping")
	r.Got(client, "ping")
}
