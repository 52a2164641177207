package conformance

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

var broadcastCases = []func(*Rig){
	membersSeeOneOrderWhileTheyMoveAndOthersClose,
	aBroadcastKeepsItsPlaceAmongAMembersOwnCalls,
	aMemberThatFallsBehindIsAbortedOrSkipsWholeMessages,
}

func (r *Rig) broadcast(cfg loop.BroadcastConfig) *loop.Broadcast {
	b, err := loop.NewBroadcast(cfg)
	require.NoError(r.T, err)
	return b
}

// audience returns a broadcast whose members are the servers of the clients, on Home and on another loop by turns.
func (r *Rig) audience(cfg loop.BroadcastConfig, clients ...*End) (b *loop.Broadcast, servers []*End) {
	b = r.broadcast(cfg)
	loops, picks := []*loop.Loop{r.Home, r.Loop(loop.Config{})}, 0
	k := r.crowd(loop.ListenConfig{Conn: Narrow(loop.ConnConfig{}), Worker: func() *loop.Loop {
		picks++
		return loops[picks%2]
	}}, loop.Handler{OnOpen: func(c *loop.Conn) { assert.NoError(r.T, errors.Join(b.Add(c), b.Add(c))) }})
	for _, client := range clients {
		servers = append(servers, k.enter(client))
	}
	return b, servers
}

// Guarantee C22.
func membersSeeOneOrderWhileTheyMoveAndOthersClose(r *Rig) {
	clients := []*End{new(End), new(End), new(End), new(End)}
	b, servers := r.audience(loop.BroadcastConfig{}, clients...)
	const each = 100
	for i := range each {
		for name, l := range []*loop.Loop{r.Home, r.Away} {
			require.NoError(r.T, l.Execute(func() { b.Send(fmt.Appendf(nil, "%d:%02d ", name, i)) }))
		}
		switch {
		case i == each/2:
			servers[3].Conn().Abort(nil)
		case i%10 == 0:
			Must(r, servers[0].Conn().MoveTo([]*loop.Loop{r.Home, r.Away}[i/10%2]))
		}
	}
	r.Until("all the messages", func() bool { return clients[1].Len() == 2*each*len("0:00 ") })
	r.Got(clients[0], clients[1].Data())
	r.Got(clients[2], clients[1].Data())
	assert.True(r.T, strings.HasPrefix(clients[1].Data(), clients[3].Data()))
	r.Saw(servers[3], "close")
	assert.Equal(r.T, 3, b.Len())
	assert.ErrorIs(r.T, b.Add(servers[3].Conn()), net.ErrClosed)
}

// Guarantees C4, C22.
func aBroadcastKeepsItsPlaceAmongAMembersOwnCalls(r *Rig) {
	closed, removed := new(End), new(End)
	b, servers := r.audience(loop.BroadcastConfig{}, closed, removed)
	p := []byte("a")
	b.Send(p)
	r.Write(servers[0].Conn(), "b")
	p[0] = 'c'
	b.Send(p)
	b.Remove(servers[1].Conn())
	b.Send([]byte("d"))
	require.NoError(r.T, errors.Join(servers[0].Conn().Close(), servers[1].Conn().Close()))
	b.Send([]byte("e"))
	require.NoError(r.T, errors.Join(r.Closed(closed), r.Closed(removed)))
	assert.Equal(r.T, []string{"abcd", "ac"}, []string{closed.Data(), removed.Data()})
}

// Guarantee C22.
func aMemberThatFallsBehindIsAbortedOrSkipsWholeMessages(r *Rig) {
	message := Noise(10 << 10)
	for _, skip := range []bool{false, true} {
		healthy, deaf := new(End), Deaf()
		b, servers := r.audience(loop.BroadcastConfig{MaxOutput: 32 << 10, Skip: skip}, healthy, deaf)
		count := len(r.flood()) / len(message)
		for i := 1; i <= count; i++ {
			b.Send([]byte(message))
			r.Until("a message", func() bool { return healthy.Len() == i*len(message) })
		}
		if !skip {
			err := r.Closed(servers[1])
			assert.ErrorIs(r.T, err, loop.ErrOutputLimit)
			assert.ErrorContains(r.T, err, "BroadcastConfig.MaxOutput is 32768")
			continue
		}
		require.NoError(r.T, servers[1].Conn().Close())
		deaf.Conn().ResumeRead()
		require.NoError(r.T, r.Closed(deaf))
		got := deaf.Len() / len(message)
		assert.Less(r.T, got, count)
		r.Got(deaf, strings.Repeat(message, got))
	}
}
