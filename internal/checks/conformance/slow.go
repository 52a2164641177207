package conformance

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/loop"
)

// These cases have peers that are slower than the transport's buffer, so that it drains with no event.
var slowCases = []func(*Rig){
	aPeerThatIsTakingBytesIsNotIdle,
	inputThatWaitsBehindAPauseIsNotIdleness,
	aSlowPeerThatStillSendsGetsEverythingAfterClose,
	aCloseIsNotCleanIfThePeerNeverTakesTheRest,
	aHalfClosedPeerIsWaitedForToo,
	anIdleCloseThatCutsAProducerIsAnError,
	theEndOfInputDoesNotCutAProducer,
	aShutdownWaitsForAProducerBeforeItClosesAnyone,
	aShutdownSparesThePausedSourceOfATransfer,
	aShutdownCountsATransferThatItGivesUp,
	aShutdownsTimeoutCountsUnconfirmedBytes,
}

// slow returns an End that takes what has arrived, and then nothing for gap. It tells read of each time.
func (r *Rig) slow(gap time.Duration, read func(c *loop.Conn)) *End {
	return &End{Config: Narrow(loop.ConnConfig{}), Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		read(c)
		c.PauseRead()
		_, _ = c.Loop().Schedule(gap, c.ResumeRead) // refused only once the test is over
		return len(in)
	}}}
}

// roomy is what a transport with a wide buffer takes at once, and a peer with a narrow one takes in many reads.
const roomy = 192 << 10

func wide(cfg loop.ConnConfig) loop.ConnConfig {
	cfg.Socket.WriteBuffer = 1 << 20
	return cfg
}

// producer returns an End that writes text while it is writable, as the manual says, and then calls done.
func (r *Rig) producer(text string, done func(*loop.Conn) error) *End {
	pump := func(c *loop.Conn) {
		for text != "" && c.Writable() {
			n := min(len(text), 32<<10)
			r.Write(c, text[:n])
			if text = text[n:]; text == "" {
				assert.NoError(r.T, done(c))
			}
		}
	}
	return &End{Config: Narrow(loop.ConnConfig{}), Script: loop.Handler{OnOpen: pump, OnWritable: func(c *loop.Conn, _ bool) { pump(c) }}}
}

// needsConfirmation skips a case that is about bytes which a reset could lose.
func (r *Rig) needsConfirmation() {
	if r.Blind || !strings.HasPrefix(r.Network, "tcp") {
		r.T.Skip("the transport has no unconfirmed bytes that it knows of")
	}
}

// sawNoCleanEnd has a deaf peer read on, and checks that it does not take a part for the whole.
func (r *Rig) sawNoCleanEnd(peer *End) {
	r.T.Helper()
	peer.Conn().ResumeRead()
	if err := r.Closed(peer); r.Network != "unix" { // which has no reset
		assert.Error(r.T, err)
	}
}

// Guarantee C14.
func aPeerThatIsTakingBytesIsNotIdle(r *Rig) {
	r.needsConfirmation()
	const timeout = 10 * moment
	var mu sync.Mutex
	var reads []time.Time
	client := r.slow(moment, func(c *loop.Conn) {
		mu.Lock()
		defer mu.Unlock()
		reads = append(reads, c.Loop().Now())
	})
	server := &End{Config: wide(loop.ConnConfig{IdleTimeout: timeout})}
	text := Noise(4 * roomy)
	server.Script.OnIdle = func(c *loop.Conn) {
		mu.Lock()
		defer mu.Unlock()
		// On a loaded machine the peer may really stand still. Its last few reads may be of bytes that it had already.
		if n := len(reads) - 6; n >= 0 && client.Len() < len(text)-roomy {
			assert.GreaterOrEqual(r.T, c.Loop().Now().Sub(reads[n]), timeout)
		}
	}
	s, _ := r.Connect(server, client)
	r.Write(s, text)
	r.Got(client, text)
	idles := server.Count("idle")
	r.Until("OnIdle once the peer has everything", func() bool { return server.Count("idle") > idles })
}

// Guarantee C14.
func inputThatWaitsBehindAPauseIsNotIdleness(r *Rig) {
	server := Deaf()
	server.Config.IdleTimeout = moment
	var waiting atomic.Bool
	server.Script.OnIdle = func(*loop.Conn) { assert.False(r.T, waiting.Load()) }
	s, c := r.Connect(server, new(End))
	r.Write(c, "waiting")
	r.Until("the loop to find the input", func() bool { return r.Home.Stats().BytesRead > 0 })
	waiting.Store(true)
	r.Pass(4 * moment)
	assert.Empty(r.T, server.Data())
	waiting.Store(false)
	idles := server.Count("idle")
	s.ResumeRead()
	r.Got(server, "waiting")
	r.Until("OnIdle once the input is consumed", func() bool { return server.Count("idle") > idles })
}

// Guarantees C6, C13.
func aSlowPeerThatStillSendsGetsEverythingAfterClose(r *Rig) {
	linger := moment
	if r.Blind { // then only the peer's input shows that it is at work
		linger = 0
	}
	server := &End{Config: wide(loop.ConnConfig{Linger: linger})}
	client := r.slow(moment/2, func(c *loop.Conn) { _, _ = c.WriteString("more, please") })
	s, _ := r.Connect(server, client)
	text := Noise(2 * roomy)
	r.Write(s, text)
	require.NoError(r.T, s.Close())
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees C6, C13.
func aCloseIsNotCleanIfThePeerNeverTakesTheRest(r *Rig) {
	r.needsConfirmation()
	server, client := &End{Config: wide(loop.ConnConfig{CloseTimeout: 2 * moment, Linger: moment})}, Deaf()
	s, _ := r.Connect(server, client)
	r.Write(s, Noise(roomy))
	Must(r, s.Flush())
	require.NoError(r.T, s.Close())
	err := r.Closed(server)
	assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
	assert.ErrorContains(r.T, err, "bytes unsent")
	r.sawNoCleanEnd(client)
}

// Guarantee C13.
func aHalfClosedPeerIsWaitedForToo(r *Rig) {
	r.needsConfirmation()
	for _, end := range []func(*loop.Conn) error{(*loop.Conn).Close, (*loop.Conn).CloseWrite} {
		server, client := &End{Config: wide(loop.ConnConfig{}), Script: loop.Handler{OnEOF: Ignore}}, Deaf()
		s, c := r.Connect(server, client)
		require.NoError(r.T, c.CloseWrite())
		r.Saw(server, "eof")
		r.Write(s, Noise(roomy))
		Must(r, s.Flush())
		require.NoError(r.T, end(s))
		r.Pass(moment)
		require.Zero(r.T, server.Count("close"))
		c.Abort(nil)
		assert.Error(r.T, r.Closed(server))
	}
}

// Guarantee C13.
func anIdleCloseThatCutsAProducerIsAnError(r *Rig) {
	server, client := r.producer(r.flood()+r.flood(), (*loop.Conn).Close), Deaf()
	server.Config.IdleTimeout = moment
	r.Connect(server, client)
	err := r.Closed(server)
	assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
	assert.ErrorContains(r.T, err, "IdleTimeout")
	r.sawNoCleanEnd(client)
}

// Guarantee C13.
func theEndOfInputDoesNotCutAProducer(r *Rig) {
	text := r.flood()
	server, client := r.producer(text, func(*loop.Conn) error { return nil }), Deaf()
	server.Config.WhileUnwritable = loop.KeepReading
	_, c := r.Connect(server, client)
	require.NoError(r.T, c.CloseWrite())
	r.Pass(moment)
	c.ResumeRead()
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
}

// Guarantees C13, C14, S7.
func aShutdownWaitsForAProducerBeforeItClosesAnyone(r *Rig) {
	text := r.flood()
	server, client, bystander := r.producer(text, func(*loop.Conn) error { return nil }), Deaf(), new(End)
	_, c := r.Connect(server, client)
	r.Connect(bystander, new(End))
	done := r.Home.ShutdownGracefully(0, time.Hour)
	r.Saw(bystander, "shutdown")
	r.Pass(moment)
	assert.Zero(r.T, bystander.Count("close"))
	c.ResumeRead()
	r.Got(client, text)
	assert.Zero(r.T, Must(r, done))
	assert.NoError(r.T, r.Closed(server))
}

// Guarantee C13.
func aShutdownSparesThePausedSourceOfATransfer(r *Rig) {
	from, to, client := &End{Config: Narrow(loop.ConnConfig{})}, &End{Config: Narrow(loop.ConnConfig{})}, Deaf()
	from.Script.OnData = func(_ *loop.Conn, in []byte) int { return Echo(to.Conn(), in) }
	to.Script.OnWritable = func(_ *loop.Conn, writable bool) {
		if from.Conn().PauseRead(); writable {
			from.Conn().ResumeRead()
		}
	}
	_, c := r.Connect(to, client)
	_, source := r.Connect(from, new(End))
	text := r.flood()
	r.Write(source, text)
	stall := moment
	if r.Blind { // The transfer seems over whenever the kernel takes the rest, as it may after a delayed ACK.
		stall = 300 * time.Millisecond
	}
	r.Until("the transfer to stall", func() bool {
		before := from.Len()
		r.Pass(stall)
		return !to.Conn().Writable() && from.Len() == before
	})
	r.Home.ShutdownGracefully(0, time.Hour)
	r.Saw(from, "shutdown")
	r.Pass(moment)
	require.Zero(r.T, from.Count("close"))
	stalledAt := from.Len()
	c.ResumeRead()
	r.Until("the source to go on", func() bool { return from.Len() > stalledAt || from.Count("close") > 0 })
	assert.Greater(r.T, from.Len(), stalledAt)
}

// Guarantee C13.
func aShutdownCountsATransferThatItGivesUp(r *Rig) {
	server, client := r.producer(r.flood()+r.flood(), (*loop.Conn).Close), Deaf()
	server.Config.CloseTimeout = moment
	r.Connect(server, client)
	assert.Equal(r.T, executor.Report{AbortedChannels: 1}, CutShort(r, r.Home.ShutdownGracefully(0, time.Hour)))
	assert.ErrorContains(r.T, r.Closed(server), "CloseTimeout")
	r.sawNoCleanEnd(client)
}

// Guarantees C13, S7.
func aShutdownsTimeoutCountsUnconfirmedBytes(r *Rig) {
	r.needsConfirmation()
	server, client := &End{Config: wide(loop.ConnConfig{})}, Deaf()
	s, _ := r.Connect(server, client)
	r.Write(s, Noise(roomy))
	Must(r, s.Flush())
	require.NoError(r.T, s.Close())
	assert.Equal(r.T, executor.Report{TimedOut: true, AbortedChannels: 1}, CutShort(r, r.Home.ShutdownGracefully(0, moment)))
	assert.ErrorIs(r.T, r.Closed(server), executor.ErrShutdown)
	r.sawNoCleanEnd(client)
}
