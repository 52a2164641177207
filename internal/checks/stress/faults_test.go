//go:build eddy_faults && linux && !eddy_portable

package stress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/transport/fault"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

var (
	errnos = []syscall.Errno{syscall.EINTR, syscall.EAGAIN, syscall.EMFILE, syscall.ENOMEM, syscall.ECONNRESET, syscall.EPIPE}
	calls  = []fault.Call{
		fault.Accept, fault.Close, fault.Connect, fault.Dup, fault.Name, fault.Option, fault.PollCreate, fault.PollChange,
		fault.PollWait, fault.PollTimer, fault.Read, fault.RingEnter, fault.RingSetup, fault.Shutdown, fault.Socket, fault.Write,
	}
)

func TestBooksBalanceWhenSystemCallsFail(t *testing.T) {
	stress(t, func(r *round) func() {
		r.faulty = true
		var mu sync.Mutex
		rng := rand.New(rand.NewPCG(r.seed, 1<<32))
		roll := func(n int) int {
			mu.Lock()
			defer mu.Unlock()
			return rng.IntN(n)
		}
		rarity := pick(rng, 30, 300, 3000)
		return fault.Inject(fault.Plan{
			At: func(fault.Call) error {
				switch {
				case roll(10) == 0:
					return syscall.EINTR
				case roll(rarity) == 0:
					return errnos[roll(len(errnos))]
				}
				return nil
			},
			Shorten: func(n int) int { return min(n, 1+roll(2*n)) },
		})
	})
}

// harmless reports whether a user must notice nothing of the failure.
func harmless(call fault.Call, errno syscall.Errno) bool {
	switch call {
	case fault.Accept, fault.PollWait, fault.PollTimer, fault.RingEnter, fault.RingSetup: // tried again, or done without
		return true
	case fault.Read, fault.Write:
		return errno == syscall.EINTR || errno == syscall.EAGAIN
	}
	return errno == syscall.EINTR
}

// Guarantees C8, C9, C10, C12.
func TestEachFailureOfEachCallIsSurvivedOrNamed(t *testing.T) {
	require.NoError(t, exchange(""))
	before := descriptors()
	for _, call := range calls {
		b := netpoll.Epoll // on which every read and write is a call of its own
		if call == fault.RingSetup || call == fault.RingEnter {
			b = ""
		}
		for _, errno := range errnos {
			struck := 0
			for range 24 {
				nth := int64(struck + 1) // of its kind, in one exchange
				var made atomic.Int64
				stop := fault.Inject(fault.Plan{At: func(c fault.Call) error {
					if c == call && made.Add(1) == nth {
						return errno
					}
					return nil
				}})
				err := exchange(b)
				stop()
				if made.Load() == 0 {
					continue // a loop that was held up until its timer was due has not slept
				}
				if made.Load() < nth {
					break
				}
				struck++
				what := fmt.Sprintf("%v at %s number %d", errno, call, nth)
				require.True(t, err == nil || !harmless(call, errno) && errors.Is(err, errno), "%s: %v", what, err)
				require.Equal(t, before, descriptors(), what)
			}
			assert.True(t, struck > 0 || call == fault.RingEnter && !slices.Contains(backends(), netpoll.IOUring), "%s was never called", call)
		}
	}
}

// Guarantee C4.
func TestShortWritesLoseNothing(t *testing.T) {
	var shortened atomic.Int64
	defer fault.Inject(fault.Plan{Shorten: func(n int) int { return min(n, 1+int(shortened.Add(1))%7) }})()
	for _, b := range backends() {
		require.NoError(t, exchange(b))
	}
	assert.Greater(t, shortened.Load(), int64(1000))
}

// Guarantee C9.
func TestARunOfConnectionsThatThePollerRefusesIsLoggedOnce(t *testing.T) {
	var logged errorLog
	l, err := loop.New(loop.Config{Backend: netpoll.Epoll, Executor: executor.Config{Logger: logged.logger()}})
	require.NoError(t, err)
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnOpen: func(c *loop.Conn) { _ = c.Close() }}, loop.ConnConfig{})
	require.NoError(t, err)
	visit := func() error {
		c, err := net.Dial("tcp", ln.Addr().String())
		if err != nil {
			return err
		}
		defer c.Close()
		require.NoError(t, c.SetDeadline(time.Now().Add(patience)))
		_, err = io.ReadAll(c)
		return err
	}
	for range 2 {
		require.NoError(t, visit())
		require.Eventually(t, func() bool { return l.Stats().Channels == 1 }, patience, time.Millisecond)
		stop := fault.Inject(fault.Plan{At: func(c fault.Call) error {
			if c == fault.PollChange {
				return syscall.ENOSPC
			}
			return nil
		}})
		for range 3 {
			assert.ErrorIs(t, visit(), syscall.ECONNRESET)
		}
		stop()
	}
	require.NoError(t, l.Shutdown(t.Context()))
	refusals := slices.DeleteFunc(logged.errs, func(err error) bool { // the poller's changes to itself failed too
		_, ofConn := errors.AsType[*net.OpError](err)
		return !ofConn
	})
	require.Len(t, refusals, 2)
	assert.ErrorIs(t, refusals[0], syscall.ENOSPC)
}

// An errorLog keeps the errors that a loop logs.
type errorLog struct {
	mu   sync.Mutex
	errs []error
}

func (e *errorLog) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if err, ok := a.Value.Any().(error); ok {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.errs = append(e.errs, err)
		}
		return a
	}}))
}

// exchange has a new loop echo some bytes to itself over two connections, and returns every error that it is told of.
// If there is one, it adds those that were logged.
func exchange(b netpoll.Backend) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var logged errorLog
	l, err := loop.New(loop.Config{Backend: b, Executor: executor.Config{Spin: -1, Logger: logged.logger()}})
	if err != nil {
		return err
	}
	var errs []error // the loop's
	defer func() {
		_, last := l.ShutdownGracefully(0, time.Minute).Await(ctx)
		if err = errors.Join(err, last, errors.Join(errs...)); err != nil {
			err = errors.Join(err, errors.Join(logged.errs...))
		}
	}()
	note := func(_ *loop.Conn, err error) { errs = append(errs, err) }
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnClose: note, OnData: func(c *loop.Conn, in []byte) int {
		_, _ = c.Write(in)
		return len(in)
	}}, loop.ConnConfig{})
	if err != nil {
		return err
	}
	ln.Closed().OnComplete(func(_ struct{}, err error) { note(nil, err) })
	if _, err := scheduled.Sleep(l, time.Millisecond).Await(ctx); err != nil {
		return err
	}
	_, err = promise.All(l, roundTrip(ctx, l, ln.Addr()), roundTrip(ctx, l, ln.Addr())).Await(ctx)
	return err
}

func roundTrip(ctx context.Context, l *loop.Loop, to net.Addr) *promise.Future[struct{}] {
	sent, got := pattern[:4000], []byte{}
	return promise.Then(l.Dial(ctx, "tcp", to.String(), &loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		got = append(got, in...)
		return len(in)
	}}, loop.ConnConfig{}), func(c *loop.Conn) *promise.Future[struct{}] {
		_, _ = c.Write(sent)
		_ = c.CloseWrite()
		return promise.Map(c.Closed(), func(done struct{}) (struct{}, error) {
			return done, expect(bytes.Equal(sent, got), "echoed %d of %d bytes", len(got), len(sent))
		})
	})
}
