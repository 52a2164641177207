package conformance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var packetCases = []func(*Rig){
	datagramsKeepTheirBoundsAndTheirSender,
	aDatagramIsTheHandlersToKeep,
	aDatagramToAClosedPortIsReported,
	aDeadPeerCostsALiveOneNoDatagram,
	badDatagramWritesAreRefused,
	closeSendsTheQueuedDatagrams,
	aPanicClosesItsDatagramSocketOnly,
	aShutdownClosesDatagramSockets,
}

// A mailbox records a datagram socket's callbacks.
type mailbox struct {
	onPacket func(*loop.PacketConn, []byte, netip.AddrPort)

	mu      sync.Mutex
	packets []string
	errs    []error
	closes  []error
}

func note[T any](m *mailbox, list *[]T, v T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*list = append(*list, v)
}

// collect waits for n entries in one of m's lists, and returns it.
func collect[T any](r *Rig, m *mailbox, list *[]T, n int) (got []T) {
	r.T.Helper()
	r.Until("a datagram socket's callbacks", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		got = slices.Clone(*list)
		return len(got) >= n
	})
	return got
}

func (m *mailbox) handler() *loop.PacketHandler {
	return &loop.PacketHandler{
		OnPacket: func(c *loop.PacketConn, p []byte, from netip.AddrPort) {
			if note(m, &m.packets, string(p)); m.onPacket != nil {
				m.onPacket(c, p, from)
			}
		},
		OnError: func(_ *loop.PacketConn, err error) { note(m, &m.errs, err) },
		OnClose: func(_ *loop.PacketConn, err error) { note(m, &m.closes, err) },
	}
}

func echoingMailbox() *mailbox {
	return &mailbox{onPacket: func(c *loop.PacketConn, p []byte, from netip.AddrPort) { _, _ = c.WriteTo(p, from) }}
}

func (r *Rig) bind(address string, m *mailbox) *loop.PacketConn {
	r.T.Helper()
	if r.PacketNetwork == "" {
		r.T.Skip("the transport has no datagrams")
	}
	c, err := r.Home.ListenPacket(r.PacketNetwork, address, m.handler(), loop.PacketConfig{})
	require.NoError(r.T, err)
	return c
}

func (r *Rig) aim(at *loop.PacketConn, m *mailbox, cfg loop.PacketConfig) *loop.PacketConn {
	r.T.Helper()
	return Must(r, r.Away.DialPacket(context.Background(), r.PacketNetwork, at.LocalAddr().String(), m.handler(), cfg))
}

func (r *Rig) post(c *loop.PacketConn, packets ...string) {
	for _, p := range packets {
		n, err := c.Write([]byte(p))
		assert.NoError(r.T, err)
		assert.Equal(r.T, len(p), n)
	}
}

func datagramsKeepTheirBoundsAndTheirSender(r *Rig) {
	client := new(mailbox)
	c := r.aim(r.bind(r.Address(r.Home), echoingMailbox()), client, loop.PacketConfig{})
	want := []string{"", Noise(8000)}
	for i := range 40 {
		want = append(want, fmt.Sprint(i))
	}
	r.post(c, want...)
	assert.ElementsMatch(r.T, want, collect(r, client, &client.packets, len(want)))
}

// Guarantee C3.
func aDatagramIsTheHandlersToKeep(r *Rig) {
	var kept [][]byte
	server := new(mailbox)
	server.onPacket = func(_ *loop.PacketConn, p []byte, _ netip.AddrPort) { note(server, &kept, p) }
	c := r.aim(r.bind(r.Address(r.Home), server), new(mailbox), loop.PacketConfig{})
	want := []string{"first", "", "second", Noise(64), Noise(2000)[1:], Noise(65), "last"}
	for i, p := range want { // one at a time, so that each is read into the same buffer
		r.post(c, p)
		collect(r, server, &kept, i+1)
	}
	for _, p := range kept {
		_ = append(p, "spilled"...)
	}
	for i, p := range kept {
		assert.Equal(r.T, want[i], string(p))
	}
}

// Guarantee C10.
func aDatagramToAClosedPortIsReported(r *Rig) {
	gone, client := r.bind(r.Address(r.Home), new(mailbox)), new(mailbox)
	c := r.aim(gone, client, loop.PacketConfig{})
	require.NoError(r.T, gone.Close())
	Must(r, gone.Closed())
	if runtime.GOOS == "windows" {
		r.T.Skip("package net turns the report off")
	}
	r.post(c, "anyone?")
	err := collect(r, client, &client.errs, 1)[0]
	assert.ErrorIs(r.T, err, syscall.ECONNREFUSED)
	assert.ErrorAs(r.T, err, new(*net.OpError))

	r.bind(gone.LocalAddr().String(), echoingMailbox())
	r.post(c, "now?")
	assert.Equal(r.T, []string{"now?"}, collect(r, client, &client.packets, 1))
}

// Guarantee C13.
func aDeadPeerCostsALiveOneNoDatagram(r *Rig) {
	client := new(mailbox)
	server, live, dead := r.bind(r.Address(r.Home), new(mailbox)), r.bind(r.Address(r.Home), client), r.bind(r.Address(r.Home), new(mailbox))
	require.NoError(r.T, dead.Close())
	Must(r, dead.Closed())
	want := slices.Repeat([]string{"reply"}, 40)
	r.On(r.Home, func() {
		for _, reply := range want {
			for _, to := range []*loop.PacketConn{dead, live} {
				_, err := server.WriteTo([]byte(reply), netip.MustParseAddrPort(to.LocalAddr().String()))
				assert.NoError(r.T, err)
			}
		}
	})
	assert.Equal(r.T, want, collect(r, client, &client.packets, len(want)))
}

// Guarantee C4.
func badDatagramWritesAreRefused(r *Rig) {
	server := new(mailbox)
	s := r.bind(r.Address(r.Home), server)
	c := r.aim(s, new(mailbox), loop.PacketConfig{MaxOutput: 100})
	refusal := func(_ int, err error) error { return err }
	assert.ErrorContains(r.T, refusal(s.Write(nil)), "WriteTo")
	assert.ErrorContains(r.T, refusal(s.WriteTo(nil, netip.AddrPort{})), "not valid")
	assert.ErrorIs(r.T, refusal(c.WriteTo(nil, netip.MustParseAddrPort(s.LocalAddr().String()))), net.ErrWriteToConnected)
	assert.ErrorIs(r.T, refusal(c.Write(make([]byte, 37))), loop.ErrOutputLimit)
	r.post(c, Noise(36))
	require.NoError(r.T, c.Close())
	assert.ErrorIs(r.T, refusal(c.Write(nil)), net.ErrClosed)
	assert.ErrorIs(r.T, c.Close(), net.ErrClosed)
	assert.Equal(r.T, []string{Noise(36)}, collect(r, server, &server.packets, 1))
}

// Guarantee C6.
func closeSendsTheQueuedDatagrams(r *Rig) {
	server, client := new(mailbox), new(mailbox)
	c := r.aim(r.bind(r.Address(r.Home), server), client, loop.PacketConfig{})
	want := slices.Repeat([]string{"x"}, 100)
	r.On(r.Away, func() {
		r.post(c, want...)
		assert.NoError(r.T, c.Close())
	})
	assert.Equal(r.T, want, collect(r, server, &server.packets, len(want)))
	assert.Equal(r.T, []error{nil}, collect(r, client, &client.closes, 1))
}

// Guarantees C2, E5.
func aPanicClosesItsDatagramSocketOnly(r *Rig) {
	for _, fail := range []func(){func() { panic(errors.New("boom")) }, runtime.Goexit} {
		server := &mailbox{onPacket: func(*loop.PacketConn, []byte, netip.AddrPort) { fail() }}
		r.post(r.aim(r.bind(r.Address(r.Home), server), new(mailbox), loop.PacketConfig{}), "one", "two")
		assert.ErrorAs(r.T, collect(r, server, &server.closes, 1)[0], new(*promise.PanicError))
		assert.Len(r.T, collect(r, server, &server.packets, 1), 1)
		r.ExpectPanics(1)
	}
	r.Works()
}

// Guarantee S7.
func aShutdownClosesDatagramSockets(r *Rig) {
	server := new(mailbox)
	s := r.bind(r.Address(r.Home), server)
	assert.Zero(r.T, Must(r, r.Home.ShutdownGracefully(0, Patience)))
	assert.True(r.T, s.Closed().IsDone())
	assert.Equal(r.T, []error{nil}, collect(r, server, &server.closes, 1))
}
