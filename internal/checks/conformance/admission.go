package conformance

import (
	"context"
	"runtime"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

var admissionCases = []func(*Rig){
	clientsBeyondMaxConnsWaitTheirTurnAlsoAfterAMove,
	failedHandshakesAndRefusedConnectionsGiveTheirPlacesBack,
	joinedListenersPauseAndShareTheirLimit,
	atMaxBufferedThoseThatHoldTheMostPay,
	statsFollowAConnectionThatFallsBehind,
}

// Guarantee C20.
func clientsBeyondMaxConnsWaitTheirTurnAlsoAfterAMove(r *Rig) {
	k := r.crowd(loop.ListenConfig{MaxConns: 2}, loop.Handler{OnData: Echo})
	first, second := k.enter(new(End)), k.enter(new(End))
	Must(r, first.Conn().MoveTo(r.Loop(loop.Config{})))
	for range 2 {
		k.knock(new(End))
	}
	r.Pass(moment)
	assert.Len(r.T, k.opened(), 2)
	first.Conn().Abort(nil)
	k.await(3)
	r.Pass(moment)
	assert.Len(r.T, k.opened(), 3)
	second.Conn().Abort(nil)
	k.await(4)
	assert.Equal(r.T, 2, k.most)
}

// Guarantee C20.
func failedHandshakesAndRefusedConnectionsGiveTheirPlacesBack(r *Rig) {
	serverTLS, clientTLS := r.certificates()
	picks := 0
	k := r.crowd(loop.ListenConfig{MaxConns: 1, Conn: loop.ConnConfig{TLS: serverTLS}, Worker: func() *loop.Loop {
		if picks++; picks == 1 {
			return nil
		}
		return r.Home
	}}, loop.Handler{})
	for range 3 {
		client := &End{Script: loop.Handler{OnOpen: func(c *loop.Conn) { _, _ = c.WriteString("this is no handshake") }}}
		if c, err := Await(r, r.Dial(context.Background(), k.ln.Addr(), client)); err == nil {
			r.Until("the refusal", c.Closed().IsDone)
		}
	}
	k.enter(&End{Config: loop.ConnConfig{TLS: clientTLS}})
	k.knock(&End{Config: loop.ConnConfig{TLS: clientTLS}})
	r.Pass(moment)
	stats := r.Home.Stats()
	assert.Equal(r.T, []uint64{4, 2, 1}, []uint64{stats.Accepted, stats.FailedHandshakes, stats.Opened})
}

// Guarantee C20.
func joinedListenersPauseAndShareTheirLimit(r *Rig) {
	cfg := loop.ListenConfig{MaxConns: 1}
	if runtime.GOOS != "windows" { // which cannot change a listener's backlog
		cfg.Backlog = 8
	}
	one := r.crowd(cfg, loop.Handler{})
	other := r.crowd(loop.ListenConfig{Join: one.ln}, loop.Handler{})
	other.ln.PauseAccept()
	one.knock(new(End))
	r.Pass(moment)
	assert.Empty(r.T, one.opened())
	other.ln.ResumeAccept()
	first := one.await(1)
	other.knock(new(End))
	r.Pass(moment)
	assert.Empty(r.T, other.opened())
	first.Conn().Abort(nil)
	other.await(1)
}

// Guarantee C21.
func atMaxBufferedThoseThatHoldTheMostPay(r *Rig) {
	const limit = 256 << 10
	r.Home = r.Loop(loop.Config{MaxBuffered: limit})
	k := r.crowd(loop.ListenConfig{}, loop.Handler{OnData: func(*loop.Conn, []byte) int { return 0 }})
	var servers []*End
	for _, size := range []int{limit / 4, limit * 5 / 8, 100, limit / 4} {
		client, before := new(End), r.Home.Stats().BytesRead
		servers = append(servers, k.enter(client))
		r.Write(client.Conn(), Noise(size))
		r.Until("the input", func() bool { return r.Home.Stats().BytesRead == before+uint64(size) })
	}
	err := r.Closed(servers[1])
	assert.ErrorIs(r.T, err, loop.ErrBufferLimit)
	assert.ErrorContains(r.T, err, "Config.MaxBuffered is 262144")
	r.On(r.Home, func() {
		assert.Equal(r.T, limit/2+100, r.Home.Stats().Buffered)
		assert.ErrorIs(r.T, errOf(servers[2].Conn().WriteBuffers(make([]byte, limit))), loop.ErrBufferLimit)
		assert.Equal(r.T, limit/2, r.Home.Stats().Buffered)
	})
	r.Saw(servers[2], "close")

	away := r.Loop(loop.Config{})
	Must(r, servers[0].Conn().MoveTo(away))
	assert.Equal(r.T, []int{limit / 4, limit / 4}, []int{r.Home.Stats().Buffered, away.Stats().Buffered})
	assert.Equal(r.T, loop.Closes{OverLimit: 2}, r.Home.Stats().Closed)
}

func statsFollowAConnectionThatFallsBehind(r *Rig) {
	server, client := &End{Config: Narrow(loop.ConnConfig{})}, Deaf()
	accepted, dialed := r.Connect(server, client)
	flood := r.flood()
	r.Write(accepted, flood)
	r.Saw(server, "unwritable")
	stats := r.Home.Stats()
	assert.Equal(r.T, 1, stats.Unwritable)
	assert.Greater(r.T, stats.Buffered, 64<<10)
	dialed.ResumeRead()
	r.Got(client, flood)
	Must(r, accepted.Flush())
	require.NoError(r.T, dialed.Close())
	require.NoError(r.T, r.Closed(server))
	stats = r.Home.Stats()
	assert.Equal(r.T, loop.Stats{Opened: 1, Closed: loop.Closes{Clean: 1}},
		loop.Stats{Opened: stats.Opened, Closed: stats.Closed, Buffered: stats.Buffered, Unwritable: stats.Unwritable})
}
