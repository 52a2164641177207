package loop_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

// A route takes the channel that dial opens to the future that it returns.
type route[C loop.Channel] = func(e *executor.Executor, dial func() *promise.Future[C]) *promise.Future[C]

func routes[C loop.Channel]() map[string]route[C] {
	type future = *promise.Future[C]
	refuse := func(err error) (none C, _ error) { return none, err }
	return map[string]route[C]{
		"none": func(_ *executor.Executor, dial func() future) future { return dial() },
		"On":   func(e *executor.Executor, dial func() future) future { return dial().On(e) },
		"WithContext": func(_ *executor.Executor, dial func() future) future {
			return promise.WithContext(context.Background(), dial())
		},
		"Timeout": func(e *executor.Executor, dial func() future) future {
			return scheduled.Timeout(e, dial().On(e), time.Hour)
		},
		"Recover": func(_ *executor.Executor, dial func() future) future { return promise.Recover(dial(), refuse) },
		"Finally": func(_ *executor.Executor, dial func() future) future { return promise.Finally(dial(), func() {}) },
		"Map": func(e *executor.Executor, dial func() future) future {
			return promise.Map(dial().On(e), func(c C) (C, error) { return c, nil })
		},
		"Then": func(e *executor.Executor, dial func() future) future {
			return promise.Then(promise.Resolved(e, 0), func(int) future { return dial() })
		},
		"Retry": func(e *executor.Executor, dial func() future) future {
			return scheduled.Retry(e, scheduled.RetryConfig{}, func(int) future { return dial() })
		},
		"a long chain": func(e *executor.Executor, dial func() future) future {
			f := scheduled.Retry(e, scheduled.RetryConfig{}, func(int) future { return scheduled.Timeout(e, dial(), time.Hour) })
			f = promise.Catch(promise.Recover(f, refuse), func(err error) future { return promise.Rejected[C](e, err) })
			return promise.Then(promise.Finally(f, func() {}), func(c C) future { return promise.Resolved(e, c) })
		},
	}
}

// giveUpAtEveryStep cancels a dial's route after no step, then after one, and so on until it is too late.
func giveUpAtEveryStep[C loop.Channel](t *testing.T, dial func(*loop.Loop) *promise.Future[C]) {
	for name, route := range routes[C]() {
		for _, byContext := range []bool{false, true} {
			for steps, tooLate := 0, false; !tooLate; steps++ {
				s := testkit.New(t)
				client := s.Loop("client")
				require.NoError(t, errOf(s.Loop("server").Listen("tcp", ":80", nil, loop.ConnConfig{})))
				f := route(s.Executor("other"), func() *promise.Future[C] { return dial(client) })
				for range steps {
					s.Step()
				}
				if byContext {
					ctx, cancel := context.WithCancel(t.Context())
					cancel()
					f = promise.WithContext(ctx, f)
				} else {
					f.Cancel()
				}
				_, err := testkit.Await(s, f)
				s.RunUntilIdle()
				tooLate = err == nil
				require.Equal(t, tooLate, client.Stats().Channels == 1, "%s, after %d steps: %v", name, steps, err)
			}
		}
	}
}

// Guarantee C24.
func TestWhoeverGivesUpOnADialGetsTheChannelOrLeavesItClosed(t *testing.T) {
	t.Run("Dial", func(t *testing.T) {
		giveUpAtEveryStep(t, func(l *loop.Loop) *promise.Future[*loop.Conn] {
			return l.Dial(t.Context(), "tcp", "server:80", nil, loop.ConnConfig{})
		})
	})
	t.Run("DialPacket", func(t *testing.T) {
		giveUpAtEveryStep(t, func(l *loop.Loop) *promise.Future[*loop.PacketConn] {
			return l.DialPacket(t.Context(), "udp", "server:80", nil, loop.PacketConfig{})
		})
	})
}

// Guarantee C24.
func TestATimeoutThatRacesADialGivesTheConnectionOrLeavesItClosed(t *testing.T) {
	for name, route := range routes[*loop.Conn]() {
		t.Run(name, func(t *testing.T) {
			testkit.Explore(t, testkit.Config{Runs: 100}, func(t testing.TB, s *testkit.Sim) {
				client, other := s.Loop("client"), s.Executor("other")
				require.NoError(t, errOf(s.Loop("server").Listen("tcp", ":80", nil, loop.ConnConfig{})))
				s.SetLatency("client", "server", time.Second)
				f := route(other, func() *promise.Future[*loop.Conn] {
					return client.Dial(context.Background(), "tcp", "server:80", nil, loop.ConnConfig{})
				})
				_, err := testkit.Await(s, scheduled.Timeout(other, f, 2*time.Second))
				s.Advance(time.Minute)
				assert.Equal(t, err == nil, client.Stats().Channels == 1, err)
			})
		})
	}
}

// Guarantees C2, C24.
func TestGivingUpDuringOnOpenAbortsTheConnection(t *testing.T) {
	type future = *promise.Future[*loop.Conn]
	for name, giveUp := range map[string]func(ended context.Context, r *rig, f future) error{
		"Await":       func(ended context.Context, _ *rig, f future) error { return errOf(f.Await(ended)) },
		"Await of On": func(ended context.Context, r *rig, f future) error { return errOf(f.On(r.Home).Await(ended)) },
		"WithContext": func(ended context.Context, r *rig, f future) error {
			return conformance.Failure(r, promise.WithContext(ended, f))
		},
		"Timeout": func(_ context.Context, r *rig, f future) error {
			return conformance.Failure(r, scheduled.Timeout(r.Home, f, 0))
		},
		"Cancel of Map": func(_ context.Context, r *rig, f future) error {
			mapped := promise.Map(f, func(c *loop.Conn) (*loop.Conn, error) { return c, nil })
			mapped.Cancel()
			return conformance.Failure(r, mapped)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, client := newRig(t), new(end)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			told := make(chan struct{})
			client.Script.OnOpen = func(*loop.Conn) {
				cancel()
				<-told
			}
			f := r.Dial(ctx, r.Listen(new(end)).Addr(), client)
			soon(t, ctx.Done())
			err := giveUp(ctx, r, f)
			close(told)
			assert.Error(t, err)
			assert.ErrorIs(t, r.Closed(client), context.Canceled)
			assert.ErrorIs(t, conformance.Failure(r, f), context.Canceled)
			assert.Equal(t, []string{"open", "close"}, client.Events())
		})
	}
}

// Guarantees C24, P4, P5.
func TestADialIsLeftAloneByWhatDoesNotOwnIt(t *testing.T) {
	s := testkit.New(t)
	client, other := s.Loop("client"), s.Executor("other")
	require.NoError(t, errOf(s.Loop("server").Listen("tcp", ":80", nil, loop.ConnConfig{})))
	dial := client.Dial(t.Context(), "tcp", "server:80", nil, loop.ConnConfig{})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, errOf(dial.Await(ended)), context.Canceled)
	shielded := dial.Shield()
	var kept *loop.Conn
	reply := promise.Then(dial, func(c *loop.Conn) *promise.Future[struct{}] {
		kept = c
		return scheduled.Sleep(client, time.Hour)
	})

	s.RunUntil("the dial to succeed", dial.IsDone)
	shielded.Cancel()
	s.RunUntil("Then's function to have the connection", func() bool { return kept != nil })
	assert.True(t, reply.Cancel())
	for _, route := range routes[*loop.Conn]() {
		for steps := range 12 {
			late := route(other, func() *promise.Future[*loop.Conn] { return dial })
			for range steps {
				s.Step()
			}
			late.Cancel()
		}
	}
	s.RunUntilIdle()
	assert.False(t, kept.Closed().IsDone())
}
