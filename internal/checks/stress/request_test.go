package stress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/netpoll"
	"github.com/eddy/eddy/scheduled"
)

// A shop is a server of routines that take no hold, and clients that keep asking it until it stops.
type shop struct {
	t     *testing.T
	loops *group.Loops
	ln    *group.Listener
	tls   *tls.Config // the clients'; or nil

	clients         sync.WaitGroup
	begun, received atomic.Int64 // requests that the server has read whole, and replies that came whole
}

func openShop(t *testing.T, rng *rand.Rand, backend netpoll.Backend, secure bool) *shop {
	loops, err := group.NewLoops(1+rng.IntN(2), loop.Config{Backend: backend, Executor: executor.Config{Logger: slog.New(slog.DiscardHandler)}})
	require.NoError(t, err)
	s := &shop{t: t, loops: loops}
	server := group.Server{Workers: loops, Handler: loop.Serve(s.serve)}
	if secure {
		server.Conn.TLS, s.tls = testcert.Pair(t)
	}
	s.ln, err = server.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return s
}

// A request says how long to work, and how many bytes to reply with in each of two writes.
func (s *shop) serve(ctx context.Context, nc net.Conn) error {
	for in := bufio.NewReader(nc); ; {
		line, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		s.begun.Add(1)
		var work time.Duration
		var size int
		_, err = fmt.Sscan(line, &work, &size)
		for range 2 {
			if err == nil {
				_, err = scheduled.Sleep(loop.ConnOf(nc).Loop(), work).Await(ctx)
			}
			if err == nil {
				_, err = nc.Write(bulk[:size])
			}
		}
		if err != nil {
			return err
		}
	}
}

var bulk = make([]byte, 1<<20)

func (s *shop) admit(rng *rand.Rand, largest int) {
	nc, err := net.Dial("tcp", s.ln.Addr().String())
	require.NoError(s.t, err)
	require.NoError(s.t, nc.SetDeadline(time.Now().Add(patience)))
	if s.tls != nil {
		cfg := s.tls.Clone()
		cfg.ServerName = testcert.Name
		nc = tls.Client(nc, cfg)
	}
	s.clients.Go(func() {
		defer nc.Close()
		for {
			size := 1 + rng.IntN(pick(rng, 100, largest))
			request := fmt.Sprintln(int64(moment(rng)), size)
			cut := rng.IntN(len(request))
			_, _ = io.WriteString(nc, request[:cut]) // if the server has closed, the read says so
			_, _ = io.WriteString(nc, request[cut:])
			if _, err := io.CopyN(io.Discard, nc, 2*int64(size)); err != nil {
				return
			}
			s.received.Add(1)
		}
	})
}

// stop returns how many connections the drain or the shutdown says that it has cut, and how many replies were.
func (s *shop) stop(drain bool, timeout time.Duration) (counted, lost int) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if drain {
		if _, err := s.ln.Drain(timeout).Await(ctx); err != nil {
			require.NoError(s.t, errOf(fmt.Sscanf(err.Error(), "loop: the drain has aborted %d", &counted)), err.Error())
		}
		timeout = patience
	}
	report, err := s.loops.ShutdownGracefully(0, timeout).Await(ctx)
	require.True(s.t, err == nil || !drain && errors.Is(err, executor.ErrCutShort), err)
	require.False(s.t, err == nil && report.AbortedChannels > 0, "%+v", report)
	s.clients.Wait()
	return counted + report.AbortedChannels, int(s.begun.Load() - s.received.Load())
}

// Guarantees C13, C19, S10.
func TestNoReplyIsCutThatIsNotCounted(t *testing.T) {
	backends, total := backends(), tally{}
	seed := *firstSeed
	for end := time.Now().Add(*duration); seed < *firstSeed+24 || time.Now().Before(end); seed++ {
		rng := rand.New(rand.NewPCG(seed, 0))
		s, clients := openShop(t, rng, pick(rng, backends...), rng.IntN(4) == 0), 1+rng.IntN(12)
		for range clients {
			s.admit(rand.New(rand.NewPCG(seed, rng.Uint64())), len(bulk))
		}
		require.Eventually(t, func() bool { return s.begun.Load() >= int64(clients) }, patience, 100*time.Microsecond)
		drain, timeout := seed%2 == 0, pick(rng, time.Microsecond, 2*time.Millisecond, 20*time.Millisecond, 200*time.Millisecond)
		if seed%4 == 0 {
			timeout = patience / 2
		}
		counted, lost := s.stop(drain, timeout)
		require.False(t, timeout == patience/2 && counted > 0, "a patient drain gave up, with -seed %d", seed)
		require.LessOrEqual(t, lost, counted, "-seed %d", seed)
		total["replies"] += s.received.Load()
		total["lost"] += int64(lost)
		total["counted"] += int64(counted)
	}
	t.Logf("%d rounds: %v", seed-*firstSeed, total)
	assert.Positive(t, total["lost"], "no stop came in the middle of a request")
}

// Guarantee C19.
func TestAServerUnderSteadyLoadFromAThousandClientsShutsDownCleanly(t *testing.T) {
	for _, backend := range backends() {
		rng := rand.New(rand.NewPCG(*firstSeed, 0))
		s := openShop(t, rng, backend, false)
		for range 1000 {
			s.admit(rand.New(rand.NewPCG(*firstSeed, rng.Uint64())), 1<<10)
		}
		require.Eventually(t, func() bool { return s.loops.Stats().Opened == 1000 }, patience, time.Millisecond)
		counted, lost := s.stop(false, 8*time.Second)
		assert.Zero(t, counted+lost)
		assert.NoError(t, errOf(s.loops.Terminated().Result()))
	}
}

func errOf[T any](_ T, err error) error { return err }
