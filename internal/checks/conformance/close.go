package conformance

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

var closeCases = []func(*Rig){
	closeSendsEverythingFirst,
	unreadInputCostsThePeerNothing,
	aHalfClosedConnectionGetsItsReply,
	theDefaultAtTheEndOfInputSendsTheReplyFirst,
	closeReportsTheLossIfThePeerNeverReads,
	closeWriteHasTheSameTimeout,
	closeDoesNotWaitForAPeerThatStaysOpen,
	abortDropsWhatIsUnsent,
	abortInACallbackLeavesOnlyOnClose,
	aWriterLearnsThatItsPeerIsGone,
	aPausedHandlerStillHearsThePeersLastWords,
	lastWordsAreKeptOnlyForCloseTimeout,
}

// Guarantees C6, C7.
func closeSendsEverythingFirst(r *Rig) {
	server, client := new(End), new(End)
	_, c := r.Connect(server, client)
	text := Noise(2 << 20)
	r.Write(c, text)
	require.NoError(r.T, c.Close())
	assert.ErrorIs(r.T, c.CloseWrite(), net.ErrClosed)
	r.Got(server, text)
	assert.NoError(r.T, r.Closed(server))
	assert.NoError(r.T, r.Closed(client))
}

// Guarantee C6.
func unreadInputCostsThePeerNothing(r *Rig) {
	server, client := Deaf(), Deaf()
	server.Config.Linger = time.Minute
	s, c := r.Connect(server, client)
	r.Write(c, "never read")
	Must(r, c.Flush())
	text := r.flood()
	r.Write(s, text)
	require.NoError(r.T, s.Close())
	r.Write(c, "nor this")
	c.ResumeRead()
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
	assert.Empty(r.T, server.Data())
}

// Guarantees C6, C7.
func aHalfClosedConnectionGetsItsReply(r *Rig) {
	server, client := &End{Script: loop.Handler{OnEOF: Ignore}}, &End{Script: loop.Handler{OnEOF: Ignore}}
	s, c := r.Connect(server, client)
	r.Write(c, "request")
	require.NoError(r.T, c.CloseWrite())
	r.Saw(server, "eof")
	assert.Equal(r.T, "request", server.Data())
	r.Pass(moment)
	r.Write(s, "reply")
	r.Got(client, "reply")
	require.NoError(r.T, s.CloseWrite())
	for _, e := range []*End{server, client} {
		assert.NoError(r.T, r.Closed(e))
		assert.Equal(r.T, []string{"open", "eof", "close"}, e.Events())
	}
}

// Guarantee C6.
func theDefaultAtTheEndOfInputSendsTheReplyFirst(r *Rig) {
	server, client := Echoing(), new(End)
	server.Config.WhileUnwritable = loop.KeepReading
	_, c := r.Connect(server, client)
	text := Noise(1 << 20)
	r.Write(c, text)
	require.NoError(r.T, c.CloseWrite())
	r.Got(client, text)
	assert.NoError(r.T, r.Closed(server))
	assert.NoError(r.T, r.Closed(client))
}

// Guarantees C6, C10.
func closeReportsTheLossIfThePeerNeverReads(r *Rig) { r.outwait((*loop.Conn).Close) }

// Guarantee C6.
func closeWriteHasTheSameTimeout(r *Rig) { r.outwait((*loop.Conn).CloseWrite) }

func (r *Rig) outwait(end func(*loop.Conn) error) {
	const timeout = 5 * moment
	client := &End{Config: Narrow(loop.ConnConfig{CloseTimeout: timeout})}
	_, c := r.Connect(Deaf(), client)
	_, err := c.WriteShared(make([]byte, r.Buffering+4<<20))
	require.NoError(r.T, err)
	flushed, start := c.Flush(), r.Away.Now()
	r.On(r.Away, func() {
		assert.NoError(r.T, end(c))
		_, err := r.Away.Schedule(0, func() { assert.Zero(r.T, client.Count("close"), "the close held the loop up") })
		assert.NoError(r.T, err)
	})
	r.Works()

	err = r.Closed(client)
	assert.GreaterOrEqual(r.T, r.Away.Now().Sub(start), timeout)
	assert.ErrorIs(r.T, err, os.ErrDeadlineExceeded)
	assert.True(r.T, os.IsTimeout(err))
	assert.Regexp(r.T, `CloseTimeout of 100ms passed, with \d{7,} bytes unsent`, err)
	r.isOpError(err, "close")
	assert.ErrorIs(r.T, Failure(r, flushed), os.ErrDeadlineExceeded)
}

// Guarantee C6.
func closeDoesNotWaitForAPeerThatStaysOpen(r *Rig) {
	server, client := Deaf(), &End{Config: loop.ConnConfig{Linger: moment}}
	s, c := r.Connect(server, client)
	r.Write(c, "goodbye")
	require.NoError(r.T, c.Close())
	assert.NoError(r.T, r.Closed(client))
	s.ResumeRead()
	r.Got(server, "goodbye")
}

// Guarantee C2.
func abortDropsWhatIsUnsent(r *Rig) {
	server, client := Deaf(), &End{Config: Narrow(loop.ConnConfig{})}
	s, c := r.Connect(server, client)
	text, cause := r.flood(), errors.New("changed my mind")
	r.Write(c, text)
	flushed := c.Flush()
	r.Saw(client, "unwritable")
	c.Abort(cause)
	c.Abort(errors.New("the first cause stands"))
	assert.Same(r.T, cause, r.Closed(client))
	assert.ErrorIs(r.T, Failure(r, flushed), cause)
	assert.ErrorIs(r.T, Failure(r, c.Flush()), cause)

	s.ResumeRead()
	if err := r.Closed(server); r.Network != "unix" { // which has no reset
		assert.Error(r.T, err, "the peer took a part for the whole")
	}
	assert.Less(r.T, server.Len(), len(text))
}

// Guarantee C2.
func abortInACallbackLeavesOnlyOnClose(r *Rig) {
	server := &End{Config: loop.ConnConfig{HighWater: 1}}
	server.Script.OnData = func(c *loop.Conn, _ []byte) int {
		r.Write(c, "unsent")
		c.Abort(nil)
		return 1
	}
	client := new(End)
	_, c := r.Connect(server, client)
	r.Write(c, "abc")
	assert.ErrorIs(r.T, r.Closed(server), loop.ErrAborted)
	assert.Equal(r.T, "a", server.Data())
	assert.Equal(r.T, []string{"open", "close"}, server.Events())
	r.Saw(client, "close")
	assert.Empty(r.T, client.Data())
}

// Guarantees C2, C10.
func aWriterLearnsThatItsPeerIsGone(r *Rig) {
	server, client := Deaf(), Deaf()
	s, c := r.Connect(server, client)
	r.Write(c, r.flood())
	flushed := c.Flush()
	r.Saw(client, "unwritable")
	s.Abort(nil)
	err := r.Closed(client)
	assert.ErrorAs(r.T, err, new(*net.OpError))
	assert.ErrorContains(r.T, err, "bytes unsent")
	assert.Error(r.T, Failure(r, flushed))
}

// hangUpOn has a peer say its last words to a deaf server and close, and then has a write of the server's fail.
func hangUpOn(r *Rig, server *End, words string) *loop.Conn {
	client := &End{Config: loop.ConnConfig{Linger: time.Millisecond}}
	s, c := r.Connect(server, client)
	r.Write(c, words)
	require.NoError(r.T, c.Close())
	require.NoError(r.T, r.Closed(client))
	for failed := false; !failed; { // the first write may only provoke the reset
		_, err := s.WriteString("anyone there?")
		failed = err != nil || Failure(r, s.Flush()) != nil
		r.Pass(time.Millisecond)
	}
	return s
}

// Guarantees C3, C7.
func aPausedHandlerStillHearsThePeersLastWords(r *Rig) {
	server := Deaf()
	server.Script.OnData = func(c *loop.Conn, _ []byte) int {
		c.PauseRead()
		assert.NoError(r.T, r.Away.Execute(c.ResumeRead))
		return 1
	}
	s := hangUpOn(r, server, "good bye")
	r.Pass(moment)
	assert.Equal(r.T, []string{"open"}, server.Events())
	s.ResumeRead()
	r.Got(server, "good bye")
	assert.ErrorAs(r.T, r.Closed(server), new(*net.OpError))
}

func lastWordsAreKeptOnlyForCloseTimeout(r *Rig) {
	server := Deaf()
	server.Config.CloseTimeout = moment
	hangUpOn(r, server, "good bye")
	assert.ErrorContains(r.T, r.Closed(server), "write")
	assert.Empty(r.T, server.Data())
}
