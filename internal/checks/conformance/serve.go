package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var serveCases = []func(*Rig){
	aServedRoutineEchoesOnItsLoop,
	aServedRoutineAnswersAfterThePeersHalfClose,
	aServedRoutineReadsAfterItsOwnHalfClose,
	aServedRoutineThatReturnsEOFClosesCleanly,
	aServedRoutinesErrorFollowsItsOutputAsAReset,
	aServedRoutinesPanicOrGoexitFailsItsConnectionOnly,
	aServedRoutinesErrorIsKeptWhenItsOutputIsLostToo,
	aReadThatMeetsCloseEndsAServedRoutineCleanly,
	aServedRoutinesContextEndsWhenItsConnectionFails,
	aReadDeadlineEndsOneWaitAndCanBeMoved,
	aWriteDeadlineEndsAWaitForADeafPeer,
	aWriteSuspendsOnlyUnderBackPressure,
	aServedRoutineThatDoesNotReadHoldsItsPeerBack,
	aReaderAndAWriterShareOneView,
	theWritesOfTwoRoutinesStayWhole,
}

var errServing = errors.New("the routine's own error")

// Serving returns an End that runs fn as by [loop.Serve]. It records neither data nor the end of input.
func Serving(fn func(ctx context.Context, nc net.Conn) error) *End {
	return &End{Script: *loop.Serve(fn)}
}

// EchoView is a function for [loop.Serve] that sends back what it reads.
func EchoView(_ context.Context, nc net.Conn) error { return errOf(io.Copy(nc, nc)) }

func errOf[T any](_ T, err error) error { return err }

func readByte(nc net.Conn) error { return errOf(nc.Read(make([]byte, 1))) }

func closeWrite(nc net.Conn) error { return nc.(interface{ CloseWrite() error }).CloseWrite() }

// hearing returns an End that records the end of input, and then closes.
func hearing() *End {
	return &End{Script: loop.Handler{OnEOF: func(c *loop.Conn) { _ = c.Close() }}}
}

// wasReset waits for an End from hearing to close, and checks that it saw no clean end. A Unix socket has no other.
func (r *Rig) wasReset(e *End) {
	r.T.Helper()
	if err := r.Closed(e); r.Network != "unix" {
		assert.Error(r.T, err)
		assert.Zero(r.T, e.Count("eof"))
	}
}

// Guarantees R1, R2.
func aServedRoutineEchoesOnItsLoop(r *Rig) {
	var seen atomic.Pointer[loop.Conn]
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		seen.Store(loop.ConnOf(nc))
		_, secure := nc.(secureConn)
		assert.Equal(r.T, r.Server != nil, secure, "only a view with TLS has a ConnectionState")
		defer func() { assert.True(r.T, r.Home.InLoop()) }()
		return EchoView(ctx, nc)
	}), new(End)
	s, c := r.Connect(server, client)
	text := Noise(200 << 10)
	r.Write(c, text[:1])
	r.Got(client, text[:1])
	r.On(r.Home, func() { assert.Equal(r.T, 1, r.Home.Stats().Routines) })
	r.Write(c, text[1:])
	r.Got(client, text)
	require.NoError(r.T, c.CloseWrite())
	assert.NoError(r.T, r.Closed(server))
	assert.NoError(r.T, r.Closed(client))
	assert.Same(r.T, s, seen.Load())
	assert.Zero(r.T, r.Home.Stats().Routines)
}

func aServedRoutineAnswersAfterThePeersHalfClose(r *Rig) {
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		question, err := io.ReadAll(nc)
		assert.NoError(r.T, errors.Join(err, executor.Yield(ctx)))
		assert.Equal(r.T, io.EOF, readByte(nc))
		return errOf(fmt.Fprintf(nc, "you said %s", question))
	}), hearing()
	_, c := r.Connect(server, client)
	r.Write(c, "this")
	require.NoError(r.T, c.CloseWrite())
	r.Got(client, "you said this")
	assert.NoError(r.T, r.Closed(client))
	assert.NoError(r.T, r.Closed(server))
}

func aServedRoutineReadsAfterItsOwnHalfClose(r *Rig) {
	heard := promise.New[[]byte](r.Home)
	server := Serving(func(_ context.Context, nc net.Conn) error {
		assert.NoError(r.T, errors.Join(errOf(io.WriteString(nc, "question")), closeWrite(nc)))
		assert.ErrorIs(r.T, errOf(io.WriteString(nc, "more")), net.ErrClosed)
		heard.Complete(io.ReadAll(nc))
		return nil
	})
	client := &End{Script: loop.Handler{OnEOF: func(c *loop.Conn) {
		r.Write(c, "answer")
		assert.NoError(r.T, c.Close())
	}}}
	r.Connect(server, client)
	assert.Equal(r.T, "answer", string(Must(r, heard.Future())))
	assert.Equal(r.T, "question", client.Data())
	assert.NoError(r.T, r.Closed(server))
}

func aServedRoutineThatReturnsEOFClosesCleanly(r *Rig) {
	for _, wrapped := range []bool{false, true} {
		server := Serving(func(_ context.Context, nc net.Conn) error {
			if wrapped {
				return fmt.Errorf("in a header: %w", readByte(nc))
			}
			return readByte(nc)
		})
		_, c := r.Connect(server, new(End))
		require.NoError(r.T, c.CloseWrite())
		assert.Equal(r.T, wrapped, r.Closed(server) != nil)
	}
}

// failsAfterWriting has a routine write, and end in fail once its client has read. It returns what OnClose got.
func failsAfterWriting(r *Rig, fail func() error) error {
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		defer nc.Close()
		assert.NoError(r.T, errors.Join(readByte(nc), errOf(io.WriteString(nc, "part"))))
		return fail()
	}), hearing()
	_, c := r.Connect(server, client)
	r.Write(c, ".")
	r.wasReset(client)
	assert.Equal(r.T, "part", client.Data())
	return r.Closed(server)
}

// Guarantee C13.
func aServedRoutinesErrorFollowsItsOutputAsAReset(r *Rig) {
	assert.Equal(r.T, errServing, failsAfterWriting(r, func() error { return errServing }))
}

// Guarantee R5.
func aServedRoutinesPanicOrGoexitFailsItsConnectionOnly(r *Rig) {
	bystander := new(End)
	_, c := r.Connect(Serving(EchoView), bystander)
	for _, fail := range []func() error{
		func() error { panic("boom") },
		func() error { runtime.Goexit(); return nil },
	} {
		var fault *promise.PanicError
		assert.ErrorAs(r.T, failsAfterWriting(r, fail), &fault)
		r.ExpectPanics(1)
	}
	r.Write(c, "ping")
	r.Got(bystander, "ping")
}

func aServedRoutinesErrorIsKeptWhenItsOutputIsLostToo(r *Rig) {
	server := Serving(func(_ context.Context, nc net.Conn) error {
		assert.NoError(r.T, readByte(nc))
		r.Write(loop.ConnOf(nc), r.flood())
		return errServing
	})
	server.Config = Narrow(loop.ConnConfig{CloseTimeout: moment})
	_, c := r.Connect(server, Deaf())
	r.Write(c, ".")
	err := r.Closed(server)
	assert.ErrorIs(r.T, err, errServing)
	assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
}

func aReadThatMeetsCloseEndsAServedRoutineCleanly(r *Rig) {
	text := r.flood() // keeps the close going until the routine has returned
	returned := promise.New[struct{}](r.Home)
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		r.Write(loop.ConnOf(nc), text)
		assert.NoError(r.T, r.Home.Execute(func() { assert.NoError(r.T, nc.Close()) }))
		err := readByte(nc)
		returned.Reject(err)
		return err
	}), Deaf()
	server.Config = Narrow(loop.ConnConfig{})
	_, c := r.Connect(server, client)
	assert.ErrorIs(r.T, Failure(r, returned.Future()), net.ErrClosed)
	c.ResumeRead()
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
	assert.NoError(r.T, r.Closed(client))
}

func aServedRoutinesContextEndsWhenItsConnectionFails(r *Rig) {
	cause := promise.New[struct{}](r.Home)
	server := Serving(func(ctx context.Context, nc net.Conn) error {
		assert.ErrorIs(r.T, executor.WaitDone(ctx), context.Canceled)
		assert.Equal(r.T, context.Cause(ctx), readByte(nc))
		cause.Reject(context.Cause(ctx))
		return nil
	})
	s, c := r.Connect(server, new(End))
	if r.Network == "unix" { // where a peer cannot reset
		c = s
	}
	c.Abort(nil)
	err := r.Closed(server)
	require.Error(r.T, err)
	assert.Equal(r.T, err, Failure(r, cause.Future()))
}

// Guarantee R2.
func aReadDeadlineEndsOneWaitAndCanBeMoved(r *Rig) {
	client := new(End)
	_, c := r.Connect(Serving(func(ctx context.Context, nc net.Conn) error {
		for _, first := range []time.Duration{moment / 2, time.Hour} { // it is put off, and then brought forward
			start := r.Home.Now()
			assert.NoError(r.T, nc.SetReadDeadline(start.Add(first)))
			var moved bool
			assert.NoError(r.T, r.Home.Execute(func() { moved = nc.SetReadDeadline(start.Add(moment)) == nil }))
			assert.ErrorIs(r.T, readByte(nc), os.ErrDeadlineExceeded)
			if moved { // on a loaded machine the first deadline may pass before the Read waits
				assert.GreaterOrEqual(r.T, r.Home.Now().Sub(start), moment)
			}
			assert.NoError(r.T, executor.Yield(ctx))
		}
		assert.NoError(r.T, errors.Join(nc.SetReadDeadline(time.Time{}), errOf(io.WriteString(nc, "late "))))
		return EchoView(ctx, nc)
	}), client)
	r.Got(client, "late ")
	r.Write(c, "but heard")
	r.Got(client, "late but heard")
}

// Guarantee R2.
func aWriteDeadlineEndsAWaitForADeafPeer(r *Rig) {
	text, written := r.flood(), promise.New[int](r.Home)
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		assert.NoError(r.T, nc.SetWriteDeadline(r.Home.Now().Add(moment)))
		n, err := io.WriteString(nc, text)
		assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
		written.Resolve(n)
		return nil
	}), Deaf()
	server.Config = Narrow(loop.ConnConfig{})
	_, c := r.Connect(server, client)
	n := Must(r, written.Future())
	require.Less(r.T, n, len(text))
	c.ResumeRead()
	assert.NoError(r.T, r.Closed(client))
	r.Got(client, text[:n])
}

// Guarantees C5, R2.
func aWriteSuspendsOnlyUnderBackPressure(r *Rig) {
	const highWater = 64 << 10
	text := r.flood()
	var finished atomic.Bool
	server, client := Serving(func(_ context.Context, nc net.Conn) error {
		defer finished.Store(true)
		suspended := false
		assert.NoError(r.T, r.Home.Execute(func() { suspended = true }))
		for n := 0; n < highWater; n += 1 << 10 {
			assert.NoError(r.T, errOf(io.WriteString(nc, text[n:n+1<<10])))
		}
		assert.False(r.T, suspended)
		defer func() { assert.True(r.T, suspended) }()
		return errOf(io.WriteString(nc, text[highWater:]))
	}), Deaf()
	server.Config = Narrow(loop.ConnConfig{HighWater: highWater})
	s, c := r.Connect(server, client)
	r.Saw(server, "unwritable")
	r.Pass(moment)
	r.Works()
	assert.False(r.T, finished.Load())
	assert.LessOrEqual(r.T, s.Loop().Stats().Buffered, highWater, "the long write is not copied")
	c.ResumeRead()
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
}

func aServedRoutineThatDoesNotReadHoldsItsPeerBack(r *Rig) {
	text, proceed, heard := r.flood()+Noise(256<<10), promise.New[struct{}](r.Home), promise.New[[]byte](r.Home)
	server := Serving(func(ctx context.Context, nc net.Conn) error {
		assert.NoError(r.T, errOf(proceed.Future().Await(ctx)))
		heard.Complete(io.ReadAll(nc))
		return nil
	})
	server.Config = Narrow(loop.ConnConfig{})
	_, c := r.Connect(server, &End{Config: Narrow(loop.ConnConfig{})})
	r.Write(c, text)
	require.NoError(r.T, c.CloseWrite())
	r.Until("the view to read ahead", func() bool { return r.Home.Stats().BytesRead >= 64<<10 })
	r.Pass(moment)
	assert.Positive(r.T, c.Unsent())
	proceed.Resolve(struct{}{})
	assert.True(r.T, bytes.Equal([]byte(text), Must(r, heard.Future())), "the bytes differ")
}

// The peer echoes and stops reading while it is unwritable, so the writer can go on only if the reader does.
//
// Guarantee R2.
func aReaderAndAWriterShareOneView(r *Rig) {
	text := r.flood()
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		sc := executor.NewScope(ctx, r.Home, 0)
		sc.Async(func(context.Context) error { return errOf(io.WriteString(nc, text)) })
		sc.Async(func(context.Context) error {
			back := make([]byte, len(text))
			_, err := io.ReadFull(nc, back)
			assert.True(r.T, bytes.Equal([]byte(text), back), "the bytes differ")
			return err
		})
		return sc.Wait()
	}), Echoing()
	server.Config, client.Config = Narrow(loop.ConnConfig{}), Narrow(loop.ConnConfig{WhileUnwritable: loop.PauseReading})
	r.Connect(server, client)
	assert.NoError(r.T, r.Closed(server))
}

// Guarantee C4.
func theWritesOfTwoRoutinesStayWhole(r *Rig) {
	text, client := Noise(400<<10), new(End)
	r.Connect(Serving(func(ctx context.Context, nc net.Conn) error {
		sc := executor.NewScope(ctx, r.Home, 0)
		for _, half := range []string{text[:len(text)/2], text[len(text)/2:]} {
			sc.Async(func(context.Context) error { return errOf(io.WriteString(nc, half)) })
		}
		return sc.Wait()
	}), client)
	r.Got(client, text)
}
