package loop_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// Guarantee C22.
func TestABroadcastReachesMembersThatMoveAndCloseInAnyOrder(t *testing.T) {
	testkit.Explore(t, testkit.Config{}, func(t testing.TB, s *testkit.Sim) {
		b, err := loop.NewBroadcast(loop.BroadcastConfig{})
		require.NoError(t, err)
		client, other := new(end), s.Loop("server")
		accepted, _ := linked(t, s, new(end), client)
		require.NoError(t, b.Add(accepted))
		first, sent := accepted.Loop(), ""
		for i := range 8 {
			sent += fmt.Sprint(i)
			b.Send([]byte(sent[i:]))
			if s.Choose(3) == 2 {
				accepted.MoveTo([]*loop.Loop{first, other}[s.Choose(2)])
			}
			for range s.Choose(3) {
				s.Step()
			}
		}
		closes := s.Choose(2) == 1
		if closes {
			require.NoError(t, accepted.Close())
		}
		s.Advance(time.Minute)
		require.Equal(t, sent, client.Data())
		require.Equal(t, closes, b.Len() == 0)
	})
}

// Guarantee C22.
func TestABroadcastCopiesOnceAndDoesNotPileUpBehindAStuckLoop(t *testing.T) {
	s := testkit.New(t)
	b, err := loop.NewBroadcast(loop.BroadcastConfig{MaxOutput: 1 << 20})
	require.NoError(t, err)
	accepted, _ := linked(t, s, new(end), new(end))
	require.NoError(t, b.Add(accepted))
	message := make([]byte, 100)
	assert.LessOrEqual(t, testing.AllocsPerRun(1000, func() { b.Send(message) }), 1.0)
	assert.Zero(t, accepted.Unsent(), "the loop has not run")
	for range 40_000 {
		b.Send(message)
	}
	assert.Greater(t, accepted.Unsent(), 1<<19)
	assert.Less(t, accepted.Loop().Stats().Buffered, 4<<10, "only the references count")
	assert.ErrorIs(t, errOf(testkit.Await(s, accepted.Closed())), loop.ErrOutputLimit)
}

// Guarantee C22.
func TestAMemberOfTwoBroadcastsSeesTheOrderOfTheSends(t *testing.T) {
	room, err := loop.NewBroadcast(loop.BroadcastConfig{})
	require.NoError(t, err)
	all, err := loop.NewBroadcast(loop.BroadcastConfig{})
	require.NoError(t, err)
	peer := testkit.New(t).Serve(nil, loop.ConnConfig{})
	require.NoError(t, errors.Join(room.Add(peer.Conn()), all.Add(peer.Conn())))
	for i, b := range []*loop.Broadcast{room, all, room, all, all} {
		b.Send(fmt.Append(nil, i))
	}
	assert.Equal(t, "01234", peer.Receive())
}
