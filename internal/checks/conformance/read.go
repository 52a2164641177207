package conformance

import (
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

var readCases = []func(*Rig){
	unconsumedBytesComeAgainWithTheNext,
	theRestIsOfferedAtOnceIfSomeWasConsumed,
	resumeReadOffersUnconsumedBytesAgain,
	aNeedlessResumeReadInOnDataOffersNothingAgain,
	tooMuchUnconsumedInputClosesTheConnection,
	pausesCannotMakeTheInputGrowWithoutLimit,
	pausingAtEveryStepLeavesTheRestToTheTransport,
	anImpossibleCountClosesTheConnection,
	aPauseHoldsBackDataAndTheEndOfInput,
	aPauseInOnDataAppliesAtOnce,
	unconsumedBytesOutlastTheEndOfInput,
	setHandlerAppliesToUnconsumedBytes,
	anIdleConnectionClosesByDefault,
	onIdleRepeatsAndTrafficPutsItOff,
	halfALineAtTheEndOfInputIsNotDelivered,
}

// hoarder returns an End that consumes nothing until it is offered want bytes, and how many it was last offered.
func hoarder(want *atomic.Int64) (*End, *atomic.Int64) {
	offered := new(atomic.Int64)
	return &End{Script: loop.Handler{OnData: func(_ *loop.Conn, in []byte) int {
		defer offered.Store(int64(len(in)))
		if int64(len(in)) < want.Load() {
			return 0
		}
		return len(in)
	}}}, offered
}

// Guarantee C3.
func unconsumedBytesComeAgainWithTheNext(r *Rig) {
	var want atomic.Int64
	text := Noise(300 << 10)
	want.Store(int64(len(text)))
	server, offered := hoarder(&want)
	_, c := r.Connect(server, new(End))
	r.Write(c, text[:3])
	r.Until("the first offer", func() bool { return offered.Load() == 3 })
	r.Write(c, text[3:])
	r.Got(server, text)
}

// Guarantee C3.
func theRestIsOfferedAtOnceIfSomeWasConsumed(r *Rig) {
	server := &End{Script: loop.Handler{OnData: func(*loop.Conn, []byte) int { return 1 }}}
	_, c := r.Connect(server, new(End))
	r.Write(c, "one at a time")
	r.Got(server, "one at a time")
}

// Guarantee C3.
func resumeReadOffersUnconsumedBytesAgain(r *Rig) {
	var want atomic.Int64
	want.Store(100)
	server, offered := hoarder(&want)
	s, c := r.Connect(server, new(End))
	r.Write(c, "later")
	r.Until("the first offer", func() bool { return offered.Load() == 5 })
	s.PauseRead()
	want.Store(0)
	s.ResumeRead()
	r.Got(server, "later")

	want.Store(100)
	r.Write(c, ", unpaused")
	r.Until("the second offer", func() bool { return offered.Load() == 10 })
	want.Store(0)
	s.ResumeRead()
	r.Got(server, "later, unpaused")
}

// Guarantees C3, E7.
func aNeedlessResumeReadInOnDataOffersNothingAgain(r *Rig) {
	var offers atomic.Int32
	_, c := r.Connect(&End{Script: loop.Handler{OnData: func(c *loop.Conn, _ []byte) int {
		c.ResumeRead()
		offers.Add(1)
		return 0
	}}}, new(End))
	r.Write(c, "x")
	r.Until("the offer", func() bool { return offers.Load() > 0 })
	r.Pass(moment)
	assert.EqualValues(r.T, 1, offers.Load())
}

// Guarantee C3.
func tooMuchUnconsumedInputClosesTheConnection(r *Rig) {
	var want atomic.Int64
	want.Store(1 << 30)
	server, offered := hoarder(&want)
	server.Config.MaxInput = 1000
	_, c := r.Connect(server, new(End))
	r.Write(c, Noise(1000))
	r.Until("the limit to be reached", func() bool { return offered.Load() == 1000 })
	r.Pass(moment)
	require.Zero(r.T, server.Count("close"))
	r.Write(c, "!")
	err := r.Closed(server)
	assert.ErrorIs(r.T, err, loop.ErrInputLimit)
	assert.ErrorContains(r.T, err, "MaxInput is 1000")
}

// Guarantee C3.
func pausesCannotMakeTheInputGrowWithoutLimit(r *Rig) {
	const limit, oneRead = 1000, 64 << 10
	var offers int
	server := &End{Config: loop.ConnConfig{MaxInput: limit, HighWater: 1}}
	server.Script.OnData = func(c *loop.Conn, in []byte) int {
		if !assert.LessOrEqual(r.T, len(in), limit+oneRead) {
			c.Abort(nil)
		}
		if offers++; offers < 50 {
			r.Write(c, "unwritable, and so paused, until this is sent")
		}
		return 0
	}
	_, c := r.Connect(server, new(End))
	r.Write(c, Noise(8*oneRead))
	assert.ErrorIs(r.T, r.Closed(server), loop.ErrInputLimit)
}

// Guarantee C7.
func pausingAtEveryStepLeavesTheRestToTheTransport(r *Rig) {
	const step, oneRead = 2 << 10, 64 << 10
	server := &End{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		assert.LessOrEqual(r.T, len(in), 2*oneRead)
		c.PauseRead()
		assert.NoError(r.T, r.Away.Execute(c.ResumeRead))
		return min(len(in), step)
	}}}
	_, c := r.Connect(server, new(End))
	text := Noise(16 * oneRead)
	r.Write(c, text)
	r.Got(server, text)
}

func anImpossibleCountClosesTheConnection(r *Rig) {
	for _, count := range []int{-1, 2} {
		server := &End{Script: loop.Handler{OnData: func(*loop.Conn, []byte) int { return count }}}
		_, c := r.Connect(server, new(End))
		r.Write(c, "x")
		assert.ErrorContains(r.T, r.Closed(server), "OnData was offered 1 bytes")
	}
}

// Guarantee C7.
func aPauseHoldsBackDataAndTheEndOfInput(r *Rig) {
	server := Deaf()
	server.Script.OnEOF = func(*loop.Conn) { assert.Equal(r.T, "last words", server.Data()) }
	s, c := r.Connect(server, new(End))
	r.Write(c, "last words")
	require.NoError(r.T, c.CloseWrite())
	Must(r, c.Flush())
	r.Pass(moment)
	assert.Empty(r.T, server.Data())
	assert.Equal(r.T, []string{"open"}, server.Events())
	s.ResumeRead()
	r.Saw(server, "eof")
	r.Pass(moment)
	assert.Equal(r.T, []string{"open", "eof"}, server.Events())
}

// Guarantees C3, C7.
func aPauseInOnDataAppliesAtOnce(r *Rig) {
	server := &End{Script: loop.Handler{OnEOF: Ignore, OnData: func(c *loop.Conn, _ []byte) int {
		c.PauseRead()
		return 1
	}}}
	s, c := r.Connect(server, new(End))
	r.Write(c, "abc")
	require.NoError(r.T, c.CloseWrite())
	for _, want := range []string{"a", "ab", "abc"} {
		r.Got(server, want)
		r.Pass(moment / 4)
		require.Equal(r.T, want, server.Data())
		require.Zero(r.T, server.Count("eof"))
		s.ResumeRead()
	}
	r.Saw(server, "eof")
}

// Guarantees C3, C7.
func unconsumedBytesOutlastTheEndOfInput(r *Rig) {
	var ready atomic.Bool
	server := &End{Script: loop.Handler{OnEOF: Ignore, OnData: func(_ *loop.Conn, in []byte) int {
		if !ready.Load() {
			return 0
		}
		return len(in)
	}}}
	s, c := r.Connect(server, new(End))
	r.Write(c, "later")
	require.NoError(r.T, c.CloseWrite())
	r.Saw(server, "eof")
	assert.Empty(r.T, server.Data())
	ready.Store(true)
	s.ResumeRead()
	r.Got(server, "later")
	assert.Equal(r.T, 1, server.Count("eof"))
}

// Guarantee C3.
func setHandlerAppliesToUnconsumedBytes(r *Rig) {
	for _, consumed := range []int{0, 3} {
		client := new(End)
		server := &End{Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
			if len(in) < len("up:rest") {
				return 0
			}
			c.SetHandler(&loop.Handler{OnData: Echo})
			return consumed
		}}}
		s, c := r.Connect(server, client)
		r.Write(c, "up:rest")
		r.Got(client, "up:rest"[consumed:])

		s.SetHandler(new(loop.Handler)) // which discards input, and closes at its end
		r.Write(c, "ignored")
		require.NoError(r.T, c.CloseWrite())
		assert.NoError(r.T, r.Closed(client))
		assert.Equal(r.T, "up:rest"[consumed:], client.Data())
	}
}

func anIdleConnectionClosesByDefault(r *Rig) {
	server, client := &End{Config: loop.ConnConfig{IdleTimeout: moment}}, new(End)
	start := r.Home.Now()
	r.Connect(server, client)
	assert.NoError(r.T, r.Closed(server))
	assert.GreaterOrEqual(r.T, r.Home.Now().Sub(start), moment)
	assert.NoError(r.T, r.Closed(client))
}

func onIdleRepeatsAndTrafficPutsItOff(r *Rig) {
	// A read is noted before OnData, so the callback before that is the last time known to be earlier.
	var before, last time.Time
	server := &End{Config: loop.ConnConfig{IdleTimeout: moment}}
	server.Script.OnData = func(c *loop.Conn, in []byte) int {
		before, last = last, c.Loop().Now()
		return len(in)
	}
	server.Script.OnIdle = func(c *loop.Conn) { assert.GreaterOrEqual(r.T, c.Loop().Now().Sub(before), moment) }
	_, c := r.Connect(server, new(End))
	for i := range 20 {
		r.Write(c, ".")
		r.Got(server, strings.Repeat(".", i+1))
		r.Pass(moment / 8)
	}
	idles := server.Count("idle")
	r.Until("OnIdle to come twice", func() bool { return server.Count("idle") >= idles+2 })
	assert.Zero(r.T, server.Count("close"))
}

// Guarantee C7.
func halfALineAtTheEndOfInputIsNotDelivered(r *Rig) {
	server := &End{Script: loop.Handler{OnData: loop.Lines(16, func(c *loop.Conn, line []byte) {
		r.Write(c, "<"+string(line)+">")
	})}}
	client := new(End)
	_, c := r.Connect(server, client)
	r.Write(c, "one\r\ntwo\nthree")
	require.NoError(r.T, c.CloseWrite())
	assert.NoError(r.T, r.Closed(client))
	assert.Equal(r.T, "<one><two>", client.Data())
	assert.ErrorIs(r.T, r.Closed(server), io.ErrUnexpectedEOF)
}
