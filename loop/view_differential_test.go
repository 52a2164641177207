package loop_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/checks/conformance"
	"github.com/eddy/eddy/loop"
)

// A script does seeded things to a connection and to its peer, and notes each outcome. It chooses only steps whose
// outcome does not depend on timing, so package net and a view have to give the same notes.
type script struct {
	t     *testing.T
	rng   *rand.Rand
	own   halfClosable
	peer  *net.TCPConn
	notes []string

	unread, unheard       int // bytes on their way to own, and to peer
	shut, closed          bool
	peerShut, reset       bool
	readsLate, writesLate bool // the deadline has passed
	failed                bool // own has met the reset, which a kernel reports only once
}

type halfClosable interface {
	net.Conn
	CloseWrite() error
}

// outcome keeps of an error what a portable program can rely on.
func outcome(err error) string {
	_, isOp := errors.AsType[*net.OpError](err)
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // a wrapped EOF would be a difference
		return fmt.Sprint(err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Sprint("timeout ", isOp, os.IsTimeout(err))
	}
	return fmt.Sprint("failed ", isOp)
}

func (s *script) note(what string, n int, err error) {
	s.notes = append(s.notes, fmt.Sprintf("%s: %d, %s, %v", what, n, outcome(err), s.closed && errors.Is(err, net.ErrClosed)))
}

func (s *script) step() {
	size := 1 + s.rng.IntN(3000)
	switch n := s.rng.IntN(24); {
	case n < 4 && !s.peerShut && !s.reset && !s.closed && s.unread < 30_000:
		s.unread += size
		say(s.t, s.peer, strings.Repeat("x", size))
	case n < 9:
		s.read(size)
	case n < 13 && s.unheard < 30_000:
		s.write(size)
	case n < 15 && !s.reset:
		s.hear()
	case n == 15:
		s.readsLate = !s.readsLate
		s.note("read deadline", 0, s.own.SetReadDeadline(deadline(s.readsLate)))
	case n == 16:
		s.writesLate = !s.writesLate
		s.note("write deadline", 0, s.own.SetWriteDeadline(deadline(s.writesLate)))
	case n == 17 && !s.shut && !s.reset:
		s.shut = true
		s.note("close write", 0, s.own.CloseWrite())
	case n == 18 && !s.peerShut && !s.reset && !s.closed:
		s.peerShut = true
		require.NoError(s.t, s.peer.CloseWrite())
	case n == 19 && !s.reset && !s.peerShut && !s.shut && s.unread == 0: // some kernels drop unread input
		s.resetDuringWrite()
	case n == 20 && s.unread == 0: // with input unread, package net resets and eddy does not
		err := s.own.Close()
		s.note("close", 0, err)
		s.closed = true
	case n == 21 && runtime.GOOS != "windows": // where package net has an empty read wait for input
		n, err := s.own.Read(nil)
		s.note("empty read", n, err)
	}
}

func deadline(passed bool) time.Time {
	if passed {
		return time.Unix(1, 0)
	}
	return time.Now().Add(conformance.Patience)
}

func (s *script) read(size int) {
	switch {
	case s.failed && !s.closed:
	case s.unread > 0:
		n, err := io.ReadFull(s.own, make([]byte, min(size, s.unread)))
		s.unread -= n
		s.note("read", n, err)
	case s.peerShut || s.reset || s.closed || s.readsLate:
		n, err := s.own.Read(make([]byte, size))
		s.failed = s.reset && !s.readsLate
		s.note("read at the end", n, err)
	default:
		require.NoError(s.t, s.own.SetReadDeadline(time.Now().Add(time.Millisecond)))
		n, err := s.own.Read(make([]byte, size))
		s.note("read in vain", n, err)
		require.NoError(s.t, s.own.SetReadDeadline(deadline(false)))
	}
}

func (s *script) write(size int) {
	if s.reset && !s.failed && !s.closed { // the reset may still be on its way
		return
	}
	n, err := s.own.Write(make([]byte, size))
	s.unheard += n
	s.note("write", n, err)
}

func (s *script) hear() {
	n, err := io.ReadFull(s.peer, make([]byte, s.unheard))
	s.unheard -= n
	if err == nil && (s.shut || s.closed) {
		_, err = s.peer.Read(make([]byte, 1))
	}
	s.note("the peer reads", n, err)
}

// resetDuringWrite has the peer reset the connection, half of the time under a Write that is waiting for it.
func (s *script) resetDuringWrite() {
	wrote := make(chan error, 1)
	if s.failed = s.rng.IntN(2) == 0 && !s.closed && !s.writesLate; s.failed {
		go func() { wrote <- errOf(s.own.Write(make([]byte, 32<<20))) }()
		require.NoError(s.t, errOf(io.ReadFull(s.peer, make([]byte, s.unheard+1))))
	}
	s.reset = true
	require.NoError(s.t, errors.Join(s.peer.SetLinger(0), s.peer.Close()))
	if s.failed {
		s.note("waiting write", 0, <-wrote)
	}
}

func play(t *testing.T, seed uint64, own net.Conn, peer *net.TCPConn) []string {
	s := &script{t: t, rng: rand.New(rand.NewPCG(seed, 0)), own: own.(halfClosable), peer: peer}
	defer own.Close()
	defer peer.Close()
	require.NoError(t, errors.Join(own.SetDeadline(deadline(false)), peer.SetDeadline(deadline(false))))
	for range 40 {
		s.step()
	}
	return s.notes
}

func TestAViewGivesTheOutcomesOfPackageNet(t *testing.T) {
	r := newRig(t)
	views := make(chan net.Conn, 1)
	ln, err := r.Home.Listen("tcp", anyPort, &loop.Handler{OnOpen: func(c *loop.Conn) { views <- c.NetConn() }}, loop.ConnConfig{})
	require.NoError(t, err)
	nl, err := net.Listen("tcp", anyPort)
	require.NoError(t, err)
	defer nl.Close()
	for seed := range uint64(200) {
		peer := plainDial(t, nl.Addr()).(*net.TCPConn)
		own, err := nl.Accept()
		require.NoError(t, err)
		want := play(t, seed, own, peer)
		peer = plainDial(t, ln.Addr()).(*net.TCPConn)
		require.Equal(t, want, play(t, seed, soon(t, views), peer), "seed %d", seed)
	}
}
