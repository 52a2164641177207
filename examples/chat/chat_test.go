package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// start returns the address of a new server.
func start(t *testing.T) string {
	loops := servetest.Loops(t, 2)
	rooms, err := newDirectory(loops)
	require.NoError(t, err)
	ln, err := listen(loops, servetest.AnyPort, rooms)
	require.NoError(t, err)
	return ln.Addr().String()
}

// twoGuests returns two clients that are in the lobby.
func twoGuests(t *testing.T) (first, second *servetest.Peer) {
	addr := start(t)
	first = servetest.Dial(t, addr)
	first.Expect("[lobby] * guest1 joined\n")
	second = servetest.Dial(t, addr)
	everyoneSees("[lobby] * guest2 joined\n", first, second)
	return first, second
}

func everyoneSees(text string, clients ...*servetest.Peer) {
	for _, client := range clients {
		client.Expect(text)
	}
}

func TestALineReachesItsRoomAndNoOther(t *testing.T) {
	ann, bob := twoGuests(t)
	ann.Send("/nick Ann\nhello\n")
	everyoneSees("[lobby] * guest1 is now Ann\n[lobby] Ann: hello\n", ann, bob)

	ann.Send("/join go\nalone\n")
	ann.Expect("[go] * Ann joined\n[go] Ann: alone\n")
	bob.Expect("[lobby] * Ann left\n")

	bob.Send("  /JOIN   Go \r\n\r\n hi there \r\n/quit\r\n")
	everyoneSees("[go] * guest2 joined\n[go] guest2: hi there\n", ann, bob)
	assert.Empty(t, bob.Rest())
	ann.Expect("[go] * guest2 left\n")
}

func TestABadCommandGetsHelp(t *testing.T) {
	client, _ := twoGuests(t)
	for _, line := range []string{"/dance", "/join", "/nick two words", "/nick " + strings.Repeat("n", maxName+1)} {
		client.Send(line + "\n")
		client.Expect(help)
	}
}

// Guarantee C7.
func TestTheLastLineComesBackBeforeTheClose(t *testing.T) {
	client, _ := twoGuests(t)
	client.Send("one\ntwo\n")
	require.NoError(t, client.CloseWrite())
	assert.Equal(t, "[lobby] guest1: one\n[lobby] guest1: two\n", client.Rest())
}

func TestALineThatIsTooLongDropsItsSenderOnly(t *testing.T) {
	rambler, other := twoGuests(t)
	rambler.Send(strings.Repeat("x", maxLine+1))
	assert.Empty(t, rambler.Rest())
	other.Expect("[lobby] * guest1 left\n")
}

// Guarantee C4.
func TestAStalledClientDelaysNobodyAndIsDropped(t *testing.T) {
	talker, stalled := twoGuests(t)
	text := strings.Repeat("x", maxLine) + "\n"
	for sent, dropped := 0, false; !dropped; sent += len(text) {
		require.Less(t, sent, 60<<20, "the stalled client was never dropped")
		talker.Send(text)
		line, err := talker.In.ReadString('\n')
		require.NoError(t, err)
		if dropped = line == "[lobby] * guest2 left\n"; !dropped {
			require.Equal(t, "[lobby] guest1: "+text, line)
		}
	}
	_, err := io.ReadAll(stalled.In)
	assert.Error(t, err, "a reset tells it that lines are missing")
}

// Guarantee S7.
func TestASignalIsAnnouncedAndStopsTheProgramCleanly(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		chat := servetest.Start(t, "-addr", servetest.AnyPort)
		client := servetest.Dial(t, chat.Addr)
		client.Expect("[lobby] * guest1 joined\n")
		chat.Signal(sig)
		assert.Equal(t, "* the server is shutting down\n", client.Rest())
		chat.Wait()
	})
}
