package conformance

import (
	"context"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/loop"
)

// A crowd is a listener on Home, and an End for each connection that it accepts.
type crowd struct {
	r  *Rig
	ln *loop.Listener

	mu   sync.Mutex
	ends []*End
	most int // that were open at once
}

// crowd listens with cfg. Each connection follows script.
func (r *Rig) crowd(cfg loop.ListenConfig, script loop.Handler) *crowd {
	r.T.Helper()
	k := &crowd{r: r}
	cfg.Conn = adjusted(cfg.Conn, r.Server)
	cfg.Handler = &loop.Handler{OnOpen: func(c *loop.Conn) {
		e := &End{Script: script}
		h := e.Handler()
		c.SetHandler(h)
		h.OnOpen(c)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.ends = append(k.ends, e)
		k.most = max(k.most, len(slices.DeleteFunc(slices.Clone(k.ends), func(e *End) bool { return e.Count("close") > 0 })))
	}}
	var err error
	k.ln, err = r.Home.ListenWith(r.Network, r.Address(r.Home), cfg)
	require.NoError(r.T, err)
	r.T.Cleanup(func() {
		_ = k.ln.Close() // the test may have
		for _, e := range k.opened() {
			e.Conn().Abort(nil)
			assert.Empty(r.T, locked(e, func() []string { return e.breaches }))
		}
	})
	return k
}

func (k *crowd) opened() []*End {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.ends)
}

// await returns the End of the nth connection, counted from 1.
func (k *crowd) await(n int) *End {
	k.r.T.Helper()
	k.r.Until("a connection to be accepted", func() bool { return len(k.opened()) >= n })
	return k.opened()[n-1]
}

// knock dials, and does not wait.
func (k *crowd) knock(client *End) *End {
	k.r.Dial(context.Background(), k.ln.Addr(), client)
	return client
}

// enter connects client, and returns the server's End.
func (k *crowd) enter(client *End) *End {
	k.r.T.Helper()
	n := len(k.opened())
	k.r.Saw(k.knock(client), "open")
	return k.await(n + 1)
}
