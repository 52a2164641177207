package conformance

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var useCases = []func(*Rig){
	aStopWaitsForARoutineThatIsWorkingOnARequest,
	aStopDeliversALongWriteToAPeerThatIsSlow,
	aStopWaitsForTheRestOfAFrame,
	aStopWaitsForAViewThatItCannotSeeInto,
	aStopServesAClientThatHasYetToSpeak,
	aSilentClientFailsNoStop,
	idleConnectionsEndCleanlyAtTheTimeout,
	aHalfCloseWaitsForAHold,
	aHalfCloseWaitsForAProducerThatFlushes,
	aHalfCloseWaitsForAProducerWhoseEveryPieceIsTakenAtOnce,
	aServedRoutinesContextEndsAtACleanCloseAndOnCloseFollowsIt,
	workThatAServedRoutineLosesToACloseReachesOnClose,
	aServedRoutineCanAwaitItsOwnClose,
	aReaderAndAWriterThatAreBothIdleHoldUpNoStop,
}

// A stop is a drain or a shutdown that has begun.
type stop struct {
	isDone func() bool
	await  func() error
}

func stopOf[T any](r *Rig, f *promise.Future[T]) stop {
	return stop{f.IsDone, func() error { return Failure(r, f) }}
}

// eachStop runs test with a drain and then with a shutdown, each time on a crowd of its own.
func (r *Rig) eachStop(script func() loop.Handler, test func(k *crowd, begin func(timeout time.Duration) stop)) {
	k := r.crowd(loop.ListenConfig{Conn: Narrow(loop.ConnConfig{})}, script())
	test(k, func(timeout time.Duration) stop { return stopOf(r, k.ln.Drain(timeout)) })
	k = r.crowd(loop.ListenConfig{Conn: Narrow(loop.ConnConfig{})}, script())
	test(k, func(timeout time.Duration) stop { return stopOf(r, r.Home.ShutdownGracefully(0, timeout)) })
}

func acknowledging() loop.Handler {
	return loop.Handler{OnData: loop.Lines(100, func(c *loop.Conn, _ []byte) { _, _ = c.WriteString("ok\n") })}
}

// Guarantee C19.
func aStopWaitsForARoutineThatIsWorkingOnARequest(r *Rig) {
	var database *promise.Promise[string]
	r.eachStop(func() loop.Handler {
		database = promise.New[string](r.Away)
		reply := database.Future()
		return *loop.Serve(func(ctx context.Context, nc net.Conn) error {
			for readByte(nc) == nil {
				text, err := reply.Await(ctx)
				if err = errors.Join(err, errOf(io.WriteString(nc, text))); err != nil {
					return err
				}
			}
			return nil
		})
	}, func(k *crowd, begin func(time.Duration) stop) {
		server, client := k.ask("?")
		stopped := begin(time.Hour)
		r.Saw(server, "shutdown")
		r.Pass(moment)
		assert.False(r.T, stopped.isDone())
		database.Resolve("receipt")
		r.Got(client, "receipt")
		assert.NoError(r.T, errors.Join(stopped.await(), r.Closed(server)))
	})
}

// Guarantees C4, C19.
func aStopDeliversALongWriteToAPeerThatIsSlow(r *Rig) {
	text := r.flood()
	r.eachStop(func() loop.Handler {
		return *loop.Serve(func(_ context.Context, nc net.Conn) error {
			return errors.Join(errOf(io.WriteString(nc, text)), errOf(io.WriteString(nc, "end")))
		})
	}, func(k *crowd, begin func(time.Duration) stop) {
		client := Deaf()
		server := k.enter(client)
		r.Saw(server, "unwritable")
		stopped := begin(time.Hour)
		r.Saw(server, "shutdown")
		client.Conn().ResumeRead()
		r.Got(client, text+"end")
		assert.NoError(r.T, errors.Join(stopped.await(), r.Closed(server)))
	})
}

// Guarantee C19.
func aStopWaitsForTheRestOfAFrame(r *Rig) {
	r.eachStop(acknowledging, func(k *crowd, begin func(time.Duration) stop) {
		server, client := k.ask("the first half")
		stopped := begin(time.Hour)
		r.Saw(server, "shutdown")
		r.Pass(moment)
		r.Write(client.Conn(), " and the second\n")
		r.Got(client, "ok\n")
		assert.NoError(r.T, stopped.await())
	})
}

// Guarantee C19.
func aStopWaitsForAViewThatItCannotSeeInto(r *Rig) {
	r.eachStop(func() loop.Handler {
		return loop.Handler{OnOpen: func(c *loop.Conn) { c.NetConn() }}
	}, func(k *crowd, begin func(time.Duration) stop) {
		server, client := k.ask("?")
		nc := server.Conn().NetConn()
		r.On(r.Home, func() { assert.NoError(r.T, readByte(nc)) })
		stopped := begin(time.Hour)
		r.Pass(moment)
		r.On(r.Home, func() { assert.NoError(r.T, errOf(io.WriteString(nc, "late"))) })
		r.Got(client, "late")
		assert.False(r.T, stopped.isDone())
		require.NoError(r.T, nc.Close())
		assert.NoError(r.T, stopped.await())
	})
}

// Guarantee C19.
func aStopServesAClientThatHasYetToSpeak(r *Rig) {
	r.eachStop(acknowledging, func(k *crowd, begin func(time.Duration) stop) {
		client := new(End)
		server := k.enter(client)
		stopped := begin(time.Hour)
		r.Saw(server, "shutdown")
		r.Write(client.Conn(), "first\n")
		r.Got(client, "ok\n")
		assert.NoError(r.T, stopped.await())
	})
}

// Guarantee C19. The client does not even begin a handshake.
func aSilentClientFailsNoStop(r *Rig) {
	r.eachStop(acknowledging, func(k *crowd, begin func(time.Duration) stop) {
		before, client := r.Home.Stats().Accepted, new(End)
		r.Away.Dial(context.Background(), r.Network, k.ln.Addr().String(), r.Track(client), loop.ConnConfig{})
		r.Until("the accept", func() bool { return r.Home.Stats().Accepted > before })
		assert.NoError(r.T, begin(10*moment).await())
		assert.NoError(r.T, r.Closed(client))
	})
}

// Guarantees C13, C19.
func idleConnectionsEndCleanlyAtTheTimeout(r *Rig) {
	k := r.crowd(loop.ListenConfig{}, *loop.Serve(func(_ context.Context, nc net.Conn) error {
		in := bufio.NewReader(nc)
		line, err := in.ReadString('\n')
		if line == "hold\n" {
			defer loop.ConnOf(nc).Hold()()
		}
		return errors.Join(err, errOf(in.ReadByte()))
	}))
	idle, idleClient := k.ask("rest\n")
	busy, _ := k.ask("hold\n")
	dialed := new(End)
	r.Home.Dial(context.Background(), r.Network, k.ln.Addr().String(), r.Track(dialed), adjusted(loop.ConnConfig{}, r.Client))
	r.Saw(dialed, "open")
	k.await(3)
	r.Pass(5 * moment) // for the handshake's last acknowledgment

	assert.Equal(r.T, 1, CutShort(r, r.Home.ShutdownGracefully(0, moment)).AbortedChannels)
	assert.ErrorIs(r.T, r.Closed(busy), executor.ErrShutdown)
	assert.NoError(r.T, errors.Join(r.Closed(idle), r.Closed(idleClient), r.Closed(dialed)))
}

// Guarantee C19.
func aHalfCloseWaitsForAHold(r *Rig) {
	releases := make(chan func(), 1)
	server, client := &End{Script: holding(releases)}, new(End)
	s, c := r.Connect(server, client)
	r.Write(c, "slow\n")
	require.NoError(r.T, c.CloseWrite())
	r.Until("the hold", func() bool { return len(releases) > 0 })
	r.Pass(moment)
	r.Write(s, "answer")
	(<-releases)()
	r.Got(client, "answer")
	assert.NoError(r.T, errors.Join(r.Closed(server), r.Closed(client)))
}

// Guarantees C5, C19.
func aHalfCloseWaitsForAProducerThatFlushes(r *Rig) {
	const piece = 100 << 10
	text := Noise(8 * piece)
	server, client := &End{Config: Narrow(loop.ConnConfig{WhileUnwritable: loop.KeepReading})}, Deaf()
	s, c := r.Connect(server, client)
	produced := executor.Async(context.Background(), r.Home, func(ctx context.Context) (n int, err error) {
		for ; err == nil && n < len(text); n += piece {
			_, err = s.WhenWritable().Await(ctx)
			err = errors.Join(err, errOf(s.WriteString(text[n:][:piece])))
			assert.LessOrEqual(r.T, s.Unsent(), 2*piece)
		}
		return n, err
	})
	r.Saw(server, "unwritable")
	require.NoError(r.T, c.CloseWrite())
	r.Pass(moment)
	c.ResumeRead()
	r.Got(client, text)
	Must(r, produced)
	assert.NoError(r.T, r.Closed(server))
	assert.ErrorIs(r.T, Failure(r, s.WhenWritable()), net.ErrClosed)
}

// Guarantees C5, C19.
func aHalfCloseWaitsForAProducerWhoseEveryPieceIsTakenAtOnce(r *Rig) {
	const piece = 100
	text := Noise(100 * piece)
	server, client := &End{Config: loop.ConnConfig{HighWater: piece / 2, LowWater: 1, WhileUnwritable: loop.KeepReading}}, new(End)
	s, c := r.Connect(server, client)
	produced := executor.Async(context.Background(), s.Loop(), func(ctx context.Context) (n int, err error) {
		for err = c.CloseWrite(); err == nil && n < len(text); n += piece {
			_, err = s.WhenWritable().Await(ctx)
			err = errors.Join(err, errOf(s.WriteString(text[n:][:piece])))
		}
		return n, err
	})
	Must(r, produced)
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees C2, C25.
func aServedRoutinesContextEndsAtACleanCloseAndOnCloseFollowsIt(r *Rig) {
	told, cleanedUp := promise.New[error](r.Away), promise.New[struct{}](r.Away)
	server := Serving(func(ctx context.Context, _ net.Conn) error {
		err := executor.WaitDone(ctx)
		told.Resolve(context.Cause(ctx))
		return errors.Join(err, errOf(cleanedUp.Future().Await(context.WithoutCancel(ctx))))
	})
	s, _ := r.Connect(server, new(End))
	require.NoError(r.T, s.Close())
	assert.ErrorIs(r.T, Must(r, told.Future()), net.ErrClosed)
	r.Pass(moment)
	assert.Zero(r.T, server.Count("close"))
	cleanedUp.Resolve(struct{}{})
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees C13, C25.
func workThatAServedRoutineLosesToACloseReachesOnClose(r *Rig) {
	closedWith := func(fn func(context.Context, net.Conn) error) error {
		server := Serving(fn)
		s, _ := r.Connect(server, new(End))
		require.NoError(r.T, s.Close())
		return r.Closed(server)
	}
	assert.ErrorIs(r.T, closedWith(func(ctx context.Context, nc net.Conn) error {
		assert.ErrorIs(r.T, readByte(nc), net.ErrClosed)
		return executor.WaitDone(ctx) // as a save with that context would
	}), context.Canceled)
	assert.ErrorIs(r.T, closedWith(func(ctx context.Context, nc net.Conn) error {
		assert.Error(r.T, executor.WaitDone(ctx))
		return errOf(io.WriteString(nc, "too late"))
	}), net.ErrClosed)
}

// Guarantee C25.
func aServedRoutineCanAwaitItsOwnClose(r *Rig) {
	server, client := Serving(func(ctx context.Context, nc net.Conn) error {
		err := errors.Join(errOf(io.WriteString(nc, "bye")), nc.Close())
		return errors.Join(err, errOf(loop.ConnOf(nc).Closed().Await(ctx)))
	}), new(End)
	r.Connect(server, client)
	assert.NoError(r.T, r.Closed(server))
	r.Got(client, "bye")
}

// Guarantees C19, R10.
func aReaderAndAWriterThatAreBothIdleHoldUpNoStop(r *Rig) {
	r.eachStop(func() loop.Handler {
		return *loop.Serve(func(ctx context.Context, nc net.Conn) error {
			q, err := executor.NewQueue[string](r.Home, 1)
			if err != nil {
				return err
			}
			scope := executor.NewScope(ctx, r.Home, 0)
			scope.Async(func(ctx context.Context) (err error) {
				for err == nil {
					if err = readByte(nc); err == nil {
						err = q.Put(ctx, "pushed")
					}
				}
				return err
			})
			scope.Async(func(ctx context.Context) error {
				for {
					text, err := q.Take(ctx)
					if err != nil {
						return err
					}
					_, err = scheduled.Sleep(r.Home, 5*moment).Await(ctx)
					if err = errors.Join(err, errOf(io.WriteString(nc, text))); err != nil {
						return err
					}
				}
			})
			return scope.Wait()
		})
	}, func(k *crowd, begin func(time.Duration) stop) {
		server, client := k.ask("?")
		assert.NoError(r.T, errors.Join(begin(time.Hour).await(), r.Closed(server)))
		r.Got(client, "pushed")
	})
}
