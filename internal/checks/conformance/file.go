package conformance

import (
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

var fileCases = []func(*Rig){
	filesGoInOrderWithWritesAndAHalfCloseFollowsThem,
	aFileThatShrinksIsAnErrorAndNoCleanClose,
	aFileThatIsClosedTooSoonFailsItsConnection,
	aResetInTheMiddleOfAFileFailsIt,
	aFileSurvivesAMoveAndHoldsAShutdown,
	badArgumentsOfSendFileAreRefused,
}

// File returns an open file that holds text.
func (r *Rig) File(text string) *os.File {
	f, err := os.Create(filepath.Join(r.T.TempDir(), "file"))
	require.NoError(r.T, err)
	r.T.Cleanup(func() { _ = f.Close() }) // the test may have
	_, err = f.WriteString(text)
	require.NoError(r.T, err)
	return f
}

// Guarantees C6, C17.
func filesGoInOrderWithWritesAndAHalfCloseFollowsThem(r *Rig) {
	text := r.flood()
	f, client := r.File(text), &End{Script: loop.Handler{OnEOF: Ignore}}
	server := &End{Config: loop.ConnConfig{MaxOutput: 1 << 10}}
	accepted, dialed := r.Connect(server, client)
	r.Write(accepted, "head")
	whole := accepted.SendFile(f, 0, int64(len(text)))
	part, none := accepted.SendFile(f, 5, 10), accepted.SendFile(f, 1<<40, 0)
	r.Write(accepted, "tail")
	require.NoError(r.T, accepted.CloseWrite())
	assert.ErrorIs(r.T, Failure(r, accepted.SendFile(f, 0, 1)), net.ErrClosed)
	r.Got(client, "head"+text+text[5:15]+"tail")
	r.Saw(client, "eof")
	Must(r, promise.All(r.Home, whole, part, none))
	r.Write(dialed, "thanks")
	r.Got(server, "thanks")
	assert.Equal(r.T, []string{"open", "unwritable", "writable"}, server.Events())
	offset, err := f.Seek(0, io.SeekCurrent)
	require.NoError(r.T, err)
	assert.EqualValues(r.T, len(text), offset)
}

// stalledFile begins to send a file to a peer that does not read.
func (r *Rig) stalledFile() (f *os.File, text string, sent *promise.Future[struct{}], server, client *End) {
	text = r.flood() + r.flood()
	f, server, client = r.File(text), &End{Config: Narrow(loop.ConnConfig{})}, Deaf()
	accepted, _ := r.Connect(server, client)
	sent = accepted.SendFile(f, 0, int64(len(text)))
	r.Until("the file to begin", func() bool { return r.Away.Stats().Channels == 1 && server.Count("unwritable") > 0 })
	r.Pass(moment)
	assert.Zero(r.T, r.Home.Stats().Buffered)
	return f, text, sent, server, client
}

// Guarantees C13, C17.
func aFileThatShrinksIsAnErrorAndNoCleanClose(r *Rig) {
	f, text, sent, server, client := r.stalledFile()
	require.NoError(r.T, f.Truncate(int64(len(text))-1))
	require.NoError(r.T, server.Conn().Close())
	client.Conn().ResumeRead()
	assert.ErrorIs(r.T, Failure(r, sent), io.ErrUnexpectedEOF)
	assert.ErrorContains(r.T, r.Closed(server), "is shorter than")
	if err := r.Closed(client); r.Network != "unix" {
		assert.Error(r.T, err)
	}
}

// Guarantee C17.
func aFileThatIsClosedTooSoonFailsItsConnection(r *Rig) {
	f, _, sent, server, client := r.stalledFile()
	require.NoError(r.T, f.Close())
	client.Conn().ResumeRead()
	assert.ErrorIs(r.T, Failure(r, sent), os.ErrClosed)
	assert.ErrorIs(r.T, r.Closed(server), os.ErrClosed)
}

// Guarantee C17.
func aResetInTheMiddleOfAFileFailsIt(r *Rig) {
	_, _, sent, server, client := r.stalledFile()
	client.Conn().Abort(nil)
	assert.Error(r.T, Failure(r, sent))
	assert.Error(r.T, r.Closed(server))
	assert.Equal(r.T, loop.Closes{Broken: 1}, r.Home.Stats().Closed)
}

// Guarantees C14, C17.
func aFileSurvivesAMoveAndHoldsAShutdown(r *Rig) {
	_, text, sent, server, client := r.stalledFile()
	l := r.Loop(loop.Config{})
	Must(r, server.Conn().MoveTo(l))
	terminated := l.ShutdownGracefully(0, time.Hour)
	r.Pass(moment)
	client.Conn().ResumeRead()
	r.Got(client, text)
	Must(r, sent)
	assert.Zero(r.T, Must(r, terminated))
}

func badArgumentsOfSendFileAreRefused(r *Rig) {
	f, client := r.File("text"), new(End)
	accepted, _ := r.Connect(new(End), client)
	assert.ErrorContains(r.T, Failure(r, accepted.SendFile(nil, 0, 1)), "f is nil")
	for _, part := range [][2]int64{{-1, 1}, {0, -1}, {1, math.MaxInt64}} {
		assert.ErrorContains(r.T, Failure(r, accepted.SendFile(f, part[0], part[1])), "no file has")
	}
	Must(r, accepted.SendFile(f, 0, 4))
	r.Got(client, "text")
}
