package loop_test

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

// collect has the rig's connections pass on their input, one read at a time, and not echo it.
func (r *tlsRig) collect() <-chan string {
	reads := make(chan string, 4096)
	r.handler.OnData = func(_ *loop.Conn, in []byte) int {
		reads <- string(in)
		return len(in)
	}
	return reads
}

// Guarantee C15.
func TestTLSRequestToRenegotiateEndsTheConnectionWithTheReason(t *testing.T) {
	for _, support := range []tls.RenegotiationSupport{tls.RenegotiateNever, tls.RenegotiateOnceAsClient, tls.RenegotiateFreelyAsClient} {
		r := newTLSRig(t, loop.Config{})
		r.client.Renegotiation = support
		reads := r.collect()
		f := r.dialForger(tls.VersionTLS12)
		f.data("before")
		f.helloRequest()
		f.send()
		assert.Equal(t, "before", soon(t, reads))
		require.ErrorContains(t, soon(t, r.closed), "asked to renegotiate")
		assert.Equal(t, support, r.client.Renegotiation, "the caller's configuration is left alone")
	}
}

// Guarantee C15.
func TestTLSReadTakesBoundedCiphertextAndLosesNothing(t *testing.T) {
	repeat := func(add func(*forger)) func(*forger) {
		return func(f *forger) {
			for range 15 { // crypto/tls allows 16 in a row
				add(f)
			}
			f.data("x")
		}
	}
	for name, addByte := range map[string]func(*forger){
		"tiny records":  func(f *forger) { f.data("x") },
		"padding":       func(f *forger) { f.record(recordData, []byte("x"), 1000) },
		"key updates":   repeat((*forger).keyUpdate),
		"empty records": repeat(func(f *forger) { f.data("") }),
		"alerts":        repeat(func(f *forger) { f.record(recordAlert, []byte{1, 90}, 0) }),
		"tickets":       repeat(func(f *forger) { f.ticket("t") }),
	} {
		t.Run(name, func(t *testing.T) {
			r := newTLSRig(t, loop.Config{})
			reads := r.collect()
			f, count := r.dialForger(tls.VersionTLS13), 0
			for ; len(f.out) < 56<<10; count++ {
				addByte(f)
			}
			cost := len(f.out) / count
			inOneTurn(t, r.loop, f.send)
			for count > 0 {
				n := len(soon(t, reads))
				require.Less(t, n*cost, 44<<10)
				count -= n
			}
			assert.Zero(t, count)
		})
	}
}

// Guarantee C15.
func TestTLSReadThatFindsOnlyOverheadIsFollowedByAnother(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	reads := r.collect()
	f := r.dialForger(tls.VersionTLS13)
	for range 15 {
		f.ticket(strings.Repeat("t", 15<<10))
	}
	f.data("at last")
	f.send()
	assert.Equal(t, "at last", soon(t, reads))
}

// A spyCache tells put of each session that it has stored.
type spyCache struct {
	tls.ClientSessionCache
	put func(*tls.ClientSessionState)
}

func newSpyCache(put func(*tls.ClientSessionState)) spyCache {
	return spyCache{tls.NewLRUClientSessionCache(1), put}
}

func (c spyCache) Put(key string, session *tls.ClientSessionState) {
	c.ClientSessionCache.Put(key, session)
	c.put(session)
}

// Guarantee C15.
func TestTLSBlockedSessionCacheHoldsUpNothingAndGetsTheNewestTicketsInOrder(t *testing.T) {
	r := newTLSRig(t, loop.Config{})
	reads, stored, proceed := r.collect(), make(chan string, 256), make(chan struct{})
	unblock := sync.OnceFunc(func() { close(proceed) })
	defer unblock()
	r.client.ClientSessionCache = newSpyCache(func(session *tls.ClientSessionState) {
		label, _, _ := session.ResumptionState()
		stored <- string(label)
		<-proceed
	})
	f := r.dialForger(tls.VersionTLS13)
	f.ticket("first")
	f.send()
	require.Equal(t, "first", soon(t, stored))
	for i := range 200 {
		f.ticket(strconv.Itoa(i))
		f.data("x")
		f.send()
		soon(t, reads)
	}
	f.dialed.Abort(nil)
	require.Error(t, soon(t, r.closed))
	assert.Empty(t, stored)

	unblock()
	for i := 200 - 16; i < 200; i++ {
		assert.Equal(t, strconv.Itoa(i), soon(t, stored))
	}
}

// Guarantee C15.
func TestTLSSessionCacheThatDoesNotReturnCostsOnlyItsConnection(t *testing.T) {
	for _, fail := range []func(){func() { panic("the cache is broken") }, runtime.Goexit} {
		r := newTLSRig(t, loop.Config{}).listen(loop.ConnConfig{})
		other, client := r.dial(), r.client.Clone()
		client.ClientSessionCache = newSpyCache(func(*tls.ClientSessionState) { fail() })
		closed := make(chan error, 1)
		r.loop.Dial(t.Context(), "tcp", r.addr, &loop.Handler{OnClose: func(_ *loop.Conn, err error) { closed <- err }}, loop.ConnConfig{TLS: client})
		var fault *promise.PanicError
		require.ErrorAs(t, soon(t, closed), &fault)
		r.echoes(other)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Guarantee C15.
func TestTLSResumesWithNoCodeOfTheUsersOnTheLoop(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		for _, chosen := range []bool{false, true} {
			t.Run(fmt.Sprint(tls.VersionName(version), " GetConfigForClient=", chosen), func(t *testing.T) {
				r := newTLSRig(t, loop.Config{})
				var onLoop atomic.Bool
				note := func() { onLoop.CompareAndSwap(false, r.loop.InLoop()) }
				for _, cfg := range []*tls.Config{r.server, r.client} {
					cfg.MaxVersion, cfg.CipherSuites = version, []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA}
					cfg.Rand = readerFunc(func(p []byte) (int, error) { note(); return rand.Read(p) })
					cfg.Time = func() time.Time { note(); return time.Now().Add(time.Hour) }
				}
				if inner := r.server; chosen {
					r.server = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return inner, nil }}
				}
				stored := make(chan struct{}, 8)
				r.client.ClientSessionCache = newSpyCache(func(*tls.ClientSessionState) { note(); stored <- struct{}{} })
				r.listen(loop.ConnConfig{})

				for _, resumes := range []bool{false, true} {
					c, err := r.loop.Dial(t.Context(), "tcp", r.addr, &loop.Handler{OnOpen: (*loop.Conn).PauseRead}, loop.ConnConfig{TLS: r.client}).Await(t.Context())
					require.NoError(t, err)
					view := c.NetConn()
					c.ResumeRead()
					r.echoes(view)
					state, _ := c.ConnectionState()
					assert.Equal(t, resumes, state.DidResume)
					soon(t, stored)
				}
				assert.False(t, onLoop.Load())
			})
		}
	}
}

func TestTLSSessionCacheThatBlocksDoesNotStopASimulation(t *testing.T) {
	s, proceed, puts := testkit.New(t), make(chan struct{}), new(atomic.Int32)
	server, client := testcert.Pair(t)
	client.ClientSessionCache = newSpyCache(func(*tls.ClientSessionState) {
		<-proceed
		puts.Add(1)
	})
	require.NoError(t, errOf(s.Loop("server").Listen("tcp", ":443", echoHandler, loop.ConnConfig{TLS: server})))
	l := s.Loop("client")
	dial := func() *loop.Conn {
		c, err := testkit.Await(s, l.Dial(t.Context(), "tcp", "server:443", nil, loop.ConnConfig{TLS: client}))
		require.NoError(t, err)
		s.RunUntilIdle()
		return c
	}
	dial()
	state, _ := dial().ConnectionState()
	assert.True(t, state.DidResume)
	require.NoError(t, errOf(testkit.Await(s, l.ShutdownNow())))
	close(proceed)
	s.RunUntilIdle()
	assert.EqualValues(t, 2, puts.Load())
}
