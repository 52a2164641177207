package simnet_test

import (
	"io"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/sim/simnet"
	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/netpoll"
)

// A bench is a network with no loops, no time and no accidents but those that are certain.
type bench struct {
	*simnet.Network
	a, b  *simnet.Host
	steps []func()
	notes []string
}

func (*bench) Elapsed() time.Duration             { return 0 }
func (b *bench) After(_ time.Duration, fn func()) { b.steps = append(b.steps, fn) }
func (*bench) Choose(int) int                     { return 0 }
func (*bench) Chance(p float64) bool              { return p == 1 }
func (*bench) Portion(n int) int                  { return n }
func (*bench) Cause() simnet.Cause                { return simnet.Cause{} }
func (*bench) Sent()                              {}
func (*bench) Reading(int)                        {}

func (b *bench) Note(e simnet.Event) int {
	b.notes = append(b.notes, e.String())
	return len(b.notes)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newBench() *bench {
	b := new(bench)
	b.Network = simnet.New(b, simnet.Conditions{})
	b.a, b.b = must(b.Host("a")), must(b.Host("b"))
	return b
}

func (b *bench) settle() {
	for ; len(b.steps) > 0; b.steps = b.steps[1:] {
		b.steps[0]()
	}
}

func (b *bench) dial(ln transport.Acceptor) transport.Stream {
	s := must(b.a.ConnectWhole(ln.LocalAddr()))
	b.settle()
	return s
}

func (b *bench) listen() transport.Acceptor {
	return must(b.b.Listen("tcp", ":0", transport.ListenOptions{}))
}

func (b *bench) send(s transport.Stream, text string) error {
	defer b.settle()
	_, err := s.Write([][]byte{[]byte(text)})
	return err
}

func receive(s transport.Stream) (string, error) {
	p := make([]byte, 64)
	n, err := s.Read(p)
	return string(p[:n]), err
}

func TestAFullBacklogRefusesAndAClosedListenerResetsIt(t *testing.T) {
	b := newBench()
	ln := b.listen()
	var last transport.Stream
	for range 4096 {
		last = b.dial(ln)
	}
	assert.NoError(t, last.Establish())
	assert.ErrorIs(t, b.dial(ln).Establish(), syscall.ECONNREFUSED)

	require.NoError(t, ln.Close())
	b.settle()
	assert.ErrorIs(t, b.send(last, "x"), syscall.ECONNRESET)
	_, err := ln.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestPortsRunOutAndComeBack(t *testing.T) {
	b := newBench()
	first := b.listen()
	for range 49151 {
		b.listen()
	}
	_, err := b.b.Listen("tcp", ":0", transport.ListenOptions{})
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
	require.NoError(t, first.Close())
	assert.Equal(t, first.LocalAddr(), b.listen().LocalAddr())
}

func TestWritingToAClosedPeerBreaksThePipe(t *testing.T) {
	b := newBench()
	ln := b.listen()
	near := b.dial(ln)
	far := must(ln.Accept())
	require.NoError(t, far.CloseWrite())
	assert.ErrorIs(t, b.send(far, "x"), syscall.EPIPE)
	require.NoError(t, far.Close())
	_, err := receive(near)
	assert.Equal(t, io.EOF, err)
	assert.NoError(t, b.send(near, "x"))
	assert.ErrorIs(t, b.send(near, "x"), syscall.EPIPE)
}

func TestWhatArrivedBeforeAResetCanStillBeRead(t *testing.T) {
	b := newBench()
	ln := b.listen()
	near := b.dial(ln)
	far := must(ln.Accept())
	require.NoError(t, b.send(near, "early"))
	require.NoError(t, b.Alter("a", "b", true, func(w *simnet.Way) { w.Cut = true }))
	require.NoError(t, b.send(near, "late"))
	require.NoError(t, b.Reset("a", "b"))
	require.NoError(t, b.Alter("a", "b", true, func(w *simnet.Way) { w.Cut = false }))
	b.settle()
	assert.Equal(t, "early", must(receive(far)))
	_, err := receive(far)
	assert.ErrorIs(t, err, syscall.ECONNRESET)
	assert.Equal(t, []string{"a > b: dial", "b > a: accepted", "a > b: data, 5 B"}, b.notes)
}

func TestADatagramThatCannotBeSentIsCountedAndNamed(t *testing.T) {
	b := newBench()
	s := must(b.a.ListenPackets("udp", ":9", transport.ListenOptions{}))
	assert.Nil(t, s.RemoteAddr())
	good := transport.Packet{Data: make([]byte, 65507), Addr: netip.MustParseAddrPort("127.0.0.1:9")}
	n, err := s.Send([]transport.Packet{good, good, {Addr: netip.MustParseAddrPort("192.0.2.1:9")}, good}, nil)
	assert.Equal(t, 3, n)
	assert.ErrorIs(t, err, syscall.EHOSTUNREACH)
	b.settle()
	assert.Equal(t, []string{"a > a: datagram, 65507 B", "a > a: datagram lost to a full buffer, 65507 B"}, b.notes)
}

// Guarantee C4.
func TestASocketHasTheFamiliesThatItWasBoundWith(t *testing.T) {
	for at, want := range map[[2]string][2]bool{
		{"udp", ":0"}: {true, true}, {"udp", "0.0.0.0:0"}: {true, true},
		{"udp4", ":0"}: {true, false}, {"udp", "localhost:0"}: {true, false},
		{"udp6", ":0"}: {false, true}, {"udp", "[::1]:0"}: {false, true},
	} {
		s := must(newBench().a.ListenPackets(at[0], at[1], transport.ListenOptions{}))
		admits := func(to string) bool {
			_, err := s.Admit(0, netip.MustParseAddrPort(to))
			return err == nil
		}
		assert.Equal(t, want, [2]bool{admits("127.0.0.1:9"), admits("[::1]:9")}, at)
		assert.True(t, admits(s.LocalAddr().String()), at)
	}
}

func TestThePortOfAnOpenConnectionIsNotGivenOutAgain(t *testing.T) {
	b := newBench()
	to := b.listen().LocalAddr()
	open, err := b.a.Connect(to, netpoll.Options{})
	require.NoError(t, err)
	for range 1 << 16 {
		ln, err := b.a.Listen("tcp", ":0", transport.ListenOptions{})
		require.NoError(t, err)
		if ln.LocalAddr().String() == open.LocalAddr().String() {
			t.Fatal("the port is given out twice")
		}
		require.NoError(t, ln.Close())
	}
}
