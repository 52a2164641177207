package loop_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

type lookup func(context.Context) ([]net.Addr, error)

// A directory is a network whose names the test looks up.
type directory struct {
	transport.Network
	lookup lookup
}

func (d directory) Lookup(ctx context.Context, _, _ string) ([]net.Addr, error) { return d.lookup(ctx) }

// dialName dials a name from a new loop.
func dialName(ctx context.Context, r *rig, e *end, find lookup) (*loop.Loop, *promise.Future[*loop.Conn]) {
	l := r.Loop(loop.Config{})
	loop.WrapNetwork(l, func(n transport.Network) transport.Network { return directory{n, find} })
	return l, l.Dial(ctx, "tcp", "service.test:1", r.Track(e), e.Config)
}

func answer(addrs ...net.Addr) lookup {
	return func(context.Context) ([]net.Addr, error) { return addrs, nil }
}

// closedPort returns an address that was the test's a moment ago.
func closedPort(r *rig) net.Addr {
	ln := r.Listen(new(end))
	require.NoError(r.T, ln.Close())
	return ln.Addr()
}

// Guarantee C10.
func TestDialTriesEachAddressAndReportsTheFirstsError(t *testing.T) {
	r, client := newRig(t), new(end)
	live := r.Listen(conformance.Echoing()).Addr()
	first, second := closedPort(r), closedPort(r)
	_, f := dialName(t.Context(), r, client, answer(first, second, live))
	assert.Equal(t, live.String(), conformance.Must(r, f).RemoteAddr().String())
	assert.Equal(t, []string{"open"}, client.Events())

	_, f = dialName(t.Context(), r, new(end), answer(first, second))
	opErr, ok := errors.AsType[*net.OpError](conformance.Failure(r, f))
	require.True(t, ok)
	assert.Equal(t, first.String(), opErr.Addr.String())
}

// Guarantees C10, P5, S4.
func TestALookupThatHangsBlocksNothingAndEndsWithItsDial(t *testing.T) {
	type dialing struct {
		loop   *loop.Loop
		future *promise.Future[*loop.Conn]
		cancel func()
	}
	for name, tc := range map[string]struct {
		timeout time.Duration
		end     func(dialing)
		want    error
	}{
		"ConnectTimeout": {moment, func(dialing) {}, os.ErrDeadlineExceeded},
		"Cancel":         {0, func(d dialing) { d.future.Cancel() }, promise.ErrCanceled},
		"context":        {0, func(d dialing) { d.cancel() }, context.Canceled},
		"shutdown": {0, func(d dialing) {
			<-d.loop.ShutdownNow().Done()
			assert.True(t, d.future.IsDone(), "at Terminated")
		}, executor.ErrShutdown},
	} {
		t.Run(name, func(t *testing.T) {
			r, client := newRig(t), &end{Config: loop.ConnConfig{ConnectTimeout: tc.timeout}}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			asked := make(chan context.Context, 1)
			l, f := dialName(ctx, r, client, func(ctx context.Context) ([]net.Addr, error) {
				asked <- ctx
				<-ctx.Done()
				return nil, ctx.Err()
			})
			lookupCtx := soon(t, asked)
			roundTrip(t, plainDial(t, listenEcho(t, l)), "served meanwhile")
			tc.end(dialing{l, f, cancel})
			assert.ErrorIs(t, conformance.Failure(r, f), tc.want)
			soon(t, lookupCtx.Done())
			assert.Empty(t, client.Events())
		})
	}
}

// Guarantee C10.
func TestAFailedLookupHasPackageNetsError(t *testing.T) {
	r := newRig(t)
	_, f := dialName(t.Context(), r, new(end), func(context.Context) ([]net.Addr, error) {
		return nil, &net.DNSError{IsNotFound: true}
	})
	err := conformance.Failure(r, f)
	assert.ErrorAs(t, err, new(*net.DNSError))
	assert.ErrorAs(t, err, new(*net.OpError))
}

// Guarantees C2, P5.
func TestOnceOnOpenHasBegunNothingCancelsADial(t *testing.T) {
	r, client := newRig(t), new(end)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var f *promise.Future[*loop.Conn]
	client.Script.OnOpen = func(*loop.Conn) {
		assert.False(t, f.Cancel())
		cancel()
		time.Sleep(moment)
	}
	addr := r.Listen(conformance.Echoing()).Addr()
	r.On(r.Away, func() { f = r.Dial(ctx, addr, client) })
	r.Write(conformance.Must(r, f), "open")
	r.Got(client, "open")
}

func TestDialTakesAddressesAsPeopleTypeThem(t *testing.T) {
	r := newRig(t)
	addr := listenEcho(t, r.Home).String()
	port := addr[strings.IndexByte(addr, ':'):]
	for _, to := range [][2]string{{" TCP ", " " + addr + "\n"}, {"tcp4", "localhost" + port}, {"tcp", port}, {"tcp", "0.0.0.0" + port}} {
		c := conformance.Must(r, r.Away.Dial(t.Context(), to[0], to[1], nil, loop.ConnConfig{}))
		assert.Equal(t, addr, c.RemoteAddr().String())
	}
}

// Guarantee C10.
func TestABadAddressHasPackageNetsError(t *testing.T) {
	r := newRig(t)
	for _, tc := range []struct {
		network, address string
		as               any
	}{
		{"udp", "127.0.0.1:1", new(net.UnknownNetworkError)},
		{"tcp", "127.0.0.1", new(*net.AddrError)},
		{"tcp", "127.0.0.1:65536", new(*net.AddrError)},
		{"tcp", "127.0.0.1:-1", new(*net.AddrError)},
		{"tcp6", "127.0.0.1:1", new(*net.AddrError)},
	} {
		for _, err := range []error{
			conformance.Failure(r, r.Away.Dial(t.Context(), tc.network, tc.address, nil, loop.ConnConfig{})),
			errOf(r.Home.Listen(tc.network, tc.address, nil, loop.ConnConfig{})),
		} {
			assert.ErrorAs(t, err, tc.as, tc.address)
			assert.ErrorAs(t, err, new(*net.OpError), tc.address)
		}
	}
}

// Guarantees C10, P4.
func TestListeningOnANameIsRefusedOnALoop(t *testing.T) {
	r := newRig(t)
	r.On(r.Away, func() {
		assert.ErrorIs(t, errOf(r.Home.Listen("tcp", "localhost:0", nil, loop.ConnConfig{})), promise.ErrWouldBlock)
		assert.ErrorIs(t, errOf(r.Home.ListenPacket("udp", "localhost:0", nil, loop.PacketConfig{})), promise.ErrWouldBlock)
		assert.NoError(t, errOf(r.Home.Listen("tcp", anyPort, nil, loop.ConnConfig{})))
	})
	assert.NoError(t, errOf(r.Home.Listen("tcp", "localhost:0", nil, loop.ConnConfig{})))
}
