package conformance

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var lifeCases = []func(*Rig){
	opensEchoesAndClosesCleanly,
	aChannelIsRegisteredOnce,
	dialListenersRunBeforeTheFirstData,
	aRefusedDialHasPackageNetsError,
	aCanceledDialShowsItsHandlerNothing,
	aDialsContextEndsWithItsFuture,
	anAddressInUseIsRefusedUntilItsListenerCloses,
	aPanicClosesItsConnectionOnly,
	aGoexitClosesItsConnectionOnly,
	aWorkerTakesTheConnectionOrRefusesIt,
}

// Guarantees C2, C6.
func opensEchoesAndClosesCleanly(r *Rig) {
	server, client := Echoing(), new(End)
	s, c := r.Connect(server, client)
	assert.Same(r.T, r.Home, s.Loop())
	assert.Same(r.T, r.Away, c.Loop())
	r.Write(c, "hello")
	r.Got(client, "hello")
	require.NoError(r.T, c.Close())
	for _, e := range []*End{server, client} {
		assert.NoError(r.T, r.Closed(e))
		assert.Equal(r.T, []string{"open", "close"}, e.Events())
	}
	assert.Equal(r.T, s.LocalAddr().String(), c.RemoteAddr().String())
	assert.ErrorIs(r.T, c.Close(), net.ErrClosed)
}

// Guarantee C1.
func aChannelIsRegisteredOnce(r *Rig) {
	client := new(End)
	_, c := r.Connect(Echoing(), client)
	assert.ErrorIs(r.T, Failure(r, r.Home.Register(c)), loop.ErrRegistered)
	assert.ErrorIs(r.T, Failure(r, r.Away.Register(c)), loop.ErrRegistered)
	assert.Same(r.T, r.Away, c.Loop())
	r.Write(c, "unharmed")
	r.Got(client, "unharmed")
}

// Guarantee C2.
func dialListenersRunBeforeTheFirstData(r *Rig) {
	ln := r.Listen(&End{Script: loop.Handler{OnOpen: func(c *loop.Conn) { r.Write(c, "greeting") }}})
	var heard atomic.Bool
	client := &End{Script: loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		assert.True(r.T, heard.Load())
		return len(in)
	}}}
	r.On(r.Away, func() {
		r.Dial(context.Background(), ln.Addr(), client).OnComplete(func(*loop.Conn, error) {
			assert.Equal(r.T, []string{"open"}, client.Events())
			heard.Store(true)
		})
	})
	r.Saw(client, "open")
	r.Got(client, "greeting")
}

func (r *Rig) isOpError(err error, op string) {
	r.T.Helper()
	opErr, ok := errors.AsType[*net.OpError](err)
	require.True(r.T, ok, "%#v is no *net.OpError", err)
	assert.Equal(r.T, op, opErr.Op)
}

// isErrno passes on Windows, whose sockets have numbers of their own.
func isErrno(err error, errno syscall.Errno) bool {
	return errors.Is(err, errno) || runtime.GOOS == "windows"
}

// Guarantee C10.
func aRefusedDialHasPackageNetsError(r *Rig) {
	ln, client := r.Listen(new(End)), new(End)
	require.NoError(r.T, ln.Close())
	err := Failure(r, r.Dial(context.Background(), ln.Addr(), client))
	r.isOpError(err, "dial")
	assert.True(r.T, isErrno(err, syscall.ECONNREFUSED) || errors.Is(err, os.ErrNotExist), err)
	assert.Empty(r.T, client.Events())
}

// Guarantees C2, P5.
func aCanceledDialShowsItsHandlerNothing(r *Rig) {
	for _, byContext := range []bool{false, true} {
		ln, client := r.Listen(new(End)), new(End)
		ctx, cancel := context.WithCancel(context.Background())
		var f *promise.Future[*loop.Conn]
		r.On(r.Away, func() { // so that the dial cannot get ahead
			if f = r.Dial(ctx, ln.Addr(), client); byContext {
				cancel()
			} else {
				assert.True(r.T, f.Cancel())
			}
		})
		assert.ErrorIs(r.T, Failure(r, f), context.Canceled)
		r.Pass(moment)
		r.Until("the attempt to be given up", func() bool { return r.Away.Stats().Channels == 0 })
		assert.Empty(r.T, client.Events())

		cancel()
		assert.ErrorIs(r.T, Failure(r, r.Dial(ctx, ln.Addr(), client)), context.Canceled)
	}
}

func aDialsContextEndsWithItsFuture(r *Rig) {
	ctx, cancel := context.WithCancel(context.Background())
	client := new(End)
	f := r.Dial(ctx, r.Listen(Echoing()).Addr(), client)
	c := Must(r, f)
	cancel()
	assert.False(r.T, f.Cancel())
	r.Pass(moment)
	r.Write(c, "still here")
	r.Got(client, "still here")
}

// Guarantee C10.
func anAddressInUseIsRefusedUntilItsListenerCloses(r *Rig) {
	ln := r.Listen(new(End))
	again := func() error {
		_, err := r.Home.Listen(r.Network, ln.Addr().String(), nil, loop.ConnConfig{})
		return err
	}
	err := again()
	r.isOpError(err, "listen")
	assert.True(r.T, isErrno(err, syscall.EADDRINUSE), err)
	require.NoError(r.T, ln.Close())
	assert.NoError(r.T, again())
	assert.ErrorIs(r.T, ln.Close(), net.ErrClosed)
	Must(r, ln.Closed())
}

// Guarantees C2, E5.
func aPanicClosesItsConnectionOnly(r *Rig) { r.failInEachCallback(func() { panic("boom") }) }

// Guarantees C2, E5.
func aGoexitClosesItsConnectionOnly(r *Rig) { r.failInEachCallback(runtime.Goexit) }

func (r *Rig) failInEachCallback(fail func()) {
	bystander := new(End)
	_, b := r.Connect(Echoing(), bystander)
	failing := func(*loop.Conn) { fail() }
	for _, server := range []*End{
		{Script: loop.Handler{OnOpen: failing}},
		{Script: loop.Handler{OnData: func(*loop.Conn, []byte) int { fail(); return 0 }}},
		{Script: loop.Handler{OnEOF: failing}},
		{Script: loop.Handler{OnData: Echo, OnWritable: func(*loop.Conn, bool) { fail() }}, Config: loop.ConnConfig{HighWater: 1}},
		{Script: loop.Handler{OnIdle: failing, OnEOF: Ignore}, Config: loop.ConnConfig{IdleTimeout: moment}},
		{Script: loop.Handler{OnClose: func(*loop.Conn, error) { fail() }}},
	} {
		ln := r.Listen(server)
		r.Dial(context.Background(), ln.Addr(), &End{Script: loop.Handler{OnOpen: func(c *loop.Conn) {
			r.Write(c, Noise(100))
			assert.NoError(r.T, c.CloseWrite())
		}}})
		if err := r.Closed(server); server.Script.OnClose == nil {
			assert.ErrorAs(r.T, err, new(*promise.PanicError))
		}
		r.ExpectPanics(1)
	}

	client := &End{Script: loop.Handler{OnOpen: failing}}
	f := r.Dial(context.Background(), r.Listen(new(End)).Addr(), client)
	assert.ErrorAs(r.T, Failure(r, f), new(*promise.PanicError))
	assert.Equal(r.T, []string{"open", "close"}, client.Events())
	r.ExpectPanics(1)

	r.Write(b, "unharmed")
	r.Got(bystander, "unharmed")
}

func aWorkerTakesTheConnectionOrRefusesIt(r *Rig) {
	worker, server := r.Loop(loop.Config{}), Echoing()
	choices := []func() *loop.Loop{
		func() *loop.Loop { return nil },
		func() *loop.Loop { panic("boom") },
		func() *loop.Loop { runtime.Goexit(); return nil },
		func() *loop.Loop { return worker },
	}
	var asked atomic.Int32
	ln, err := r.Home.ListenWith(r.Network, r.Address(r.Home), loop.ListenConfig{
		Handler: r.Track(server), Conn: adjusted(server.Config, r.Server),
		Worker: func() *loop.Loop { return choices[asked.Add(1)-1]() },
	})
	require.NoError(r.T, err)
	for range len(choices) - 1 {
		if c, err := Await(r, r.Dial(context.Background(), ln.Addr(), new(End))); err == nil {
			r.Until("a refused connection to close", c.Closed().IsDone)
		}
	}
	r.ExpectPanics(2)
	client := new(End)
	r.Write(Must(r, r.Dial(context.Background(), ln.Addr(), client)), "ping")
	r.Got(client, "ping")
	assert.Same(r.T, worker, server.Conn().Loop())
}
