package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// A party is a simulated server on two loops, at chat:7009.
type party struct {
	t     testing.TB
	s     *testkit.Sim
	loops *group.Loops
	rooms *directory
}

func newParty(t testing.TB, s *testkit.Sim) party {
	loops := s.Loops("chat", 2)
	rooms, err := newDirectory(loops)
	require.NoError(t, err)
	_, err = listen(loops, ":7009", rooms)
	require.NoError(t, err)
	return party{t, s, loops, rooms}
}

// A guest is a client on a host of its own. What guests say is under way together, until the test steps.
type guest struct {
	t    testing.TB
	conn *loop.Conn
	seen []string
}

// invite returns guests who are in the lobby under their names, and have seen nothing since.
func (p party) invite(names ...string) (guests []*guest) {
	for _, name := range names {
		g := &guest{t: p.t}
		h := &loop.Handler{OnData: loop.Lines(2*maxLine, func(_ *loop.Conn, line []byte) { g.seen = append(g.seen, string(line)) })}
		var err error
		g.conn, err = testkit.Await(p.s, p.s.Loop(name).Dial(p.t.Context(), "tcp", "chat:7009", h, loop.ConnConfig{}))
		require.NoError(p.t, err)
		g.say("/nick " + name)
		guests = append(guests, g)
	}
	p.s.RunUntilIdle()
	for _, g := range guests {
		g.seen = nil
	}
	return guests
}

func (g *guest) say(lines ...string) {
	_, err := g.conn.WriteString(strings.Join(lines, "\n") + "\n")
	require.NoError(g.t, err)
}

// heard returns the lines that the guest has seen which contain text.
func (g *guest) heard(text string) []string {
	return slices.DeleteFunc(slices.Clone(g.seen), func(line string) bool { return !strings.Contains(line, text) })
}

// Guarantees A1, C4.
func TestEveryoneSeesTheSameOrderWhicheverItIs(t *testing.T) {
	orders := map[string]bool{}
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200)}, func(t testing.TB, s *testkit.Sim) {
		guests := newParty(t, s).invite("ann", "bob", "cy")
		ann, bob, cy := guests[0], guests[1], guests[2]
		ann.say("1", "2")
		bob.say("1", "2")
		s.RunUntilIdle()
		require.Equal(t, []string{"[lobby] ann: 1", "[lobby] ann: 2"}, cy.heard("ann"))
		require.Equal(t, []string{"[lobby] bob: 1", "[lobby] bob: 2"}, cy.heard("bob"))
		require.Equal(t, cy.seen, ann.seen)
		require.Equal(t, cy.seen, bob.seen)
		orders[strings.Join(cy.seen, "")] = true
	})
	require.Len(t, orders, 6)
}

func TestARoomThatEmptiesAsSomeoneJoinsLosesNoLineAndLeaksNone(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200)}, func(t testing.TB, s *testkit.Sim) {
		p := newParty(t, s)
		guests := p.invite("ann", "bob")
		ann, bob := guests[0], guests[1]
		ann.say("/join go", "/join lobby", "in the lobby")
		bob.say("/join go", "in go")
		s.RunUntilIdle()
		require.Equal(t, []string{"[lobby] ann: in the lobby"}, ann.heard("ann:"))
		require.Equal(t, []string{"[go] bob: in go"}, bob.heard("bob:"))
		s.Advance(5 * time.Second)
		require.Equal(t, 2, p.rooms.Len())
	})
}

func TestNoRoomOutlivesItsGuestsHoweverTheyGo(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200)}, func(t testing.TB, s *testkit.Sim) {
		p := newParty(t, s)
		guests := p.invite("ann", "bob", "cy")
		s.SetNetwork(testkit.Network{Reset: 0.05, Jitter: time.Millisecond})
		guests[0].say("/join go", "bye", "/quit")
		guests[1].say("/join go", "hello")
		require.NoError(t, guests[1].conn.CloseWrite())
		guests[2].say("/join go")
		s.Advance(time.Duration(s.Choose(3)) * time.Millisecond)
		s.Reset("cy", "chat")
		s.Advance(time.Minute)
		require.Zero(t, p.rooms.Len())
	})
}

func TestAGuestBehindAPartitionDelaysNobodyAndCatchesUp(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(50)}, func(t testing.TB, s *testkit.Sim) {
		guests := newParty(t, s).invite("ann", "bob")
		ann, bob := guests[0], guests[1]
		s.Partition("bob", "chat")
		ann.say("anyone?")
		bob.say("me")
		s.Advance(time.Minute)
		require.Equal(t, []string{"[lobby] ann: anyone?"}, ann.seen)
		require.Empty(t, bob.seen)
		s.Heal("bob", "chat")
		s.RunUntilIdle()
		require.Equal(t, []string{"[lobby] ann: anyone?", "[lobby] bob: me"}, bob.seen)
	})
}

// Guarantees S6, S7.
func TestAShutdownIsAnnouncedAndCutsOffNoLine(t *testing.T) {
	testkit.Explore(t, testkit.Config{Races: true, Runs: servetest.Runs(200), Strict: true}, func(t testing.TB, s *testkit.Sim) {
		p := newParty(t, s)
		guests := p.invite("ann", "bob")
		guests[0].say("last words")
		report, err := testkit.Await(s, p.loops.ShutdownGracefully(time.Second, time.Minute))
		require.NoError(t, err)
		require.False(t, report.TimedOut)
		s.RunUntilIdle()
		for _, g := range guests {
			require.Subset(t, g.seen, []string{"* the server is shutting down", "[lobby] ann: last words"})
		}
		require.Zero(t, p.rooms.Len())
	})
}
