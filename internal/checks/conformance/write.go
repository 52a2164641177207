package conformance

import (
	"fmt"
	"net"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var writeCases = []func(*Rig){
	writesAreOrderedOnAndOffTheLoop,
	writesFromSeveralLoopsStayWhole,
	writeCopiesAndWriteSharedReachesMany,
	writeSharedCopiesWhatACallbackWasLent,
	aWriteAboveMaxOutputAbortsSoThatNoStreamHasAHole,
	aWriteAfterCloseIsRefused,
	waterMarksGiveOneCallbackAChange,
	anUnwritableServerStopsReading,
	aDialedConnectionKeepsReadingWhileUnwritable,
	theTwoPausesAreIndependent,
	flushWaitsForWhatWasWrittenBefore,
}

// Guarantee C4.
func writesAreOrderedOnAndOffTheLoop(r *Rig) {
	server := new(End)
	_, c := r.Connect(server, new(End))
	var want strings.Builder
	for i := range 60 {
		word := fmt.Sprint(i, " ")
		want.WriteString(word)
		if l := []*loop.Loop{nil, r.Away, r.Home}[i%3]; l != nil {
			r.On(l, func() { r.Write(c, word) })
		} else {
			r.Write(c, word)
		}
	}
	r.Got(server, want.String())
}

// Guarantee C4.
func writesFromSeveralLoopsStayWhole(r *Rig) {
	const writes, size = 50, 3000
	server := new(End)
	_, c := r.Connect(server, new(End))
	for range writes {
		for i, l := range []*loop.Loop{r.Home, r.Away} {
			half := []byte(strings.Repeat("ab"[i:i+1], size/2))
			require.NoError(r.T, l.Execute(func() {
				n, err := c.WriteBuffers(half, nil, half)
				assert.NoError(r.T, err)
				assert.Equal(r.T, size, n)
			}))
		}
	}
	r.Until("all the writes", func() bool { return server.Len() == 2*writes*size })
	for data := server.Data(); data != ""; data = data[size:] {
		require.Equal(r.T, size, strings.Count(data[:size], data[:1]), "a write was torn")
	}
}

// Guarantee C4.
func writeCopiesAndWriteSharedReachesMany(r *Rig) {
	text := Noise(200 << 10)
	shared, ends := []byte(text), []*End{{}, {}, {}}
	for _, e := range ends {
		_, c := r.Connect(e, new(End))
		r.On(r.Away, func() {
			for _, p := range [][]byte{shared, shared[:5]} {
				mine := []byte("[]")
				_, _ = c.Write(mine[:1])
				_, _ = c.WriteShared(p)
				_, _ = c.WriteBuffers(mine[1:])
				clear(mine)
			}
		})
	}
	for _, e := range ends {
		r.Got(e, "["+text+"]["+text[:5]+"]")
	}
}

// Guarantee C4.
func writeSharedCopiesWhatACallbackWasLent(r *Rig) {
	near, far := new(End), new(End)
	_, onAnotherLoop := r.Connect(far, new(End))
	_, c := r.Connect(&End{Config: loop.ConnConfig{WhileUnwritable: loop.KeepReading}, Script: loop.Handler{OnData: func(c *loop.Conn, in []byte) int {
		for _, to := range []*loop.Conn{c, onAnotherLoop} {
			_, _ = to.WriteShared(in[:len(in)/2])
			_, _ = to.WriteShared(in[len(in)/2:])
		}
		clear(in) // as the next read would
		return len(in)
	}}}, near)
	text := Noise(20 << 10)
	r.Write(c, text)
	r.Got(near, text)
	r.Got(far, text)
}

// Guarantee C4.
func aWriteAboveMaxOutputAbortsSoThatNoStreamHasAHole(r *Rig) {
	server, client := new(End), &End{Config: loop.ConnConfig{MaxOutput: 10}}
	_, c := r.Connect(server, client)
	r.Write(c, "1234567890")
	r.Got(server, "1234567890")
	Must(r, c.Flush())
	r.On(r.Away, func() {
		r.Write(c, "123456")
		n, err := c.WriteBuffers([]byte("ab"), []byte("cde"))
		assert.Zero(r.T, n)
		assert.ErrorIs(r.T, err, loop.ErrOutputLimit)
		assert.ErrorContains(r.T, err, "MaxOutput is 10")
		assert.ErrorIs(r.T, errOf(c.WriteString("7890")), net.ErrClosed)
	})
	assert.ErrorIs(r.T, r.Closed(client), loop.ErrOutputLimit)
	r.Saw(server, "close")
	assert.Equal(r.T, "1234567890123456"[:min(server.Len(), 16)], server.Data())
}

// Guarantees C4, C10.
func aWriteAfterCloseIsRefused(r *Rig) {
	for _, end := range []func(*loop.Conn) error{
		(*loop.Conn).Close,
		(*loop.Conn).CloseWrite,
		func(c *loop.Conn) error { c.Abort(nil); return nil },
	} {
		server := new(End)
		_, c := r.Connect(server, new(End))
		require.NoError(r.T, end(c))
		_, err := c.WriteString("too late")
		assert.ErrorIs(r.T, err, net.ErrClosed)
		r.isOpError(err, "write")
		assert.False(r.T, c.Writable())
		r.Saw(server, "close")
		assert.Empty(r.T, server.Data())
	}
}

// Guarantee C5.
func waterMarksGiveOneCallbackAChange(r *Rig) {
	server, client := Deaf(), &End{Config: Narrow(loop.ConnConfig{LowWater: 100, HighWater: 1000})}
	client.Script.OnWritable = func(c *loop.Conn, writable bool) {
		assert.Equal(r.T, writable, c.Writable())
		assert.Equal(r.T, writable, c.Unsent() <= 100)
	}
	s, c := r.Connect(server, client)
	text := r.flood()
	r.On(r.Away, func() {
		r.Write(c, text[:1000])
		assert.True(r.T, c.Writable())
		r.Write(c, text[1000:1001])
		assert.False(r.T, c.Writable())
		r.Write(c, text[1001:])
	})
	r.Saw(client, "unwritable")
	r.Pass(moment)
	assert.Equal(r.T, []string{"open", "unwritable"}, client.Events())
	s.ResumeRead()
	r.Got(server, text)
	r.Saw(client, "writable")
	assert.Equal(r.T, []string{"open", "unwritable", "writable"}, client.Events())
}

// Guarantee C5.
func anUnwritableServerStopsReading(r *Rig) {
	server, client := Echoing(), Deaf()
	server.Config = Narrow(server.Config)
	s, c := r.Connect(server, client)
	text := r.flood() + r.flood()
	r.Write(c, text)
	r.Until("the server to stall", func() bool {
		before := server.Len()
		r.Pass(moment)
		return !s.Writable() && server.Len() == before
	})
	assert.LessOrEqual(r.T, s.Unsent(), 128<<10, "more than HighWater and one read")
	assert.Positive(r.T, c.Unsent())
	c.ResumeRead()
	r.Got(client, text)
}

// Guarantee C5.
func aDialedConnectionKeepsReadingWhileUnwritable(r *Rig) {
	client := &End{Config: Narrow(loop.ConnConfig{})}
	s, c := r.Connect(Deaf(), client)
	r.Write(c, r.flood())
	r.Write(s, "heard")
	r.Got(client, "heard")
	assert.False(r.T, c.Writable())
}

// Guarantee C5.
func theTwoPausesAreIndependent(r *Rig) {
	server, client := Deaf(), Deaf()
	s, c := r.Connect(server, client)
	r.Write(s, r.flood())
	r.Write(c, "waiting")
	r.On(r.Home, s.ResumeRead)
	r.Pass(moment)
	assert.Empty(r.T, server.Data(), "ResumeRead lifted the pause of an unwritable connection")

	s.PauseRead()
	c.ResumeRead()
	r.Saw(server, "writable")
	r.Pass(moment)
	assert.Empty(r.T, server.Data(), "becoming writable lifted the user's pause")
	s.ResumeRead()
	r.Got(server, "waiting")
}

// Guarantee P5.
func flushWaitsForWhatWasWrittenBefore(r *Rig) {
	client := &End{Config: Narrow(loop.ConnConfig{})}
	client.Config.Socket.WriteBuffer /= 4 // so that the transport takes much less than one write offers
	s, c := r.Connect(Deaf(), client)
	Must(r, c.Flush())
	var first, second *promise.Future[struct{}]
	r.On(r.Away, func() {
		r.Write(c, "small")
		first = c.Flush()
		r.Write(c, r.flood())
		second = c.Flush()
	})
	Must(r, first)
	r.Pass(moment)
	assert.False(r.T, second.Cancel())
	assert.False(r.T, c.Closed().Cancel())
	assert.False(r.T, second.IsDone())
	s.ResumeRead()
	Must(r, second)
	assert.Zero(r.T, c.Unsent())
}
