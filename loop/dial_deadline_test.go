package loop_test

import (
	"context"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/internal/transport"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// silentThenLive returns a simulated loop on which a name has two addresses, of which only the second answers.
func silentThenLive(t *testing.T, s *testkit.Sim) *loop.Loop {
	client := s.Loop("client")
	loop.WrapNetwork(client, func(n transport.Network) transport.Network {
		var addrs []net.Addr
		for _, host := range []string{"silent", "live"} {
			ln, err := s.Loop(host).Listen("tcp", ":80", nil, loop.ConnConfig{})
			require.NoError(t, err)
			addrs = append(addrs, ln.Addr())
		}
		return fixedAddresses{n, addrs}
	})
	s.Partition("client", "silent")
	return client
}

type fixedAddresses struct {
	transport.Network
	addrs []net.Addr
}

func (f fixedAddresses) Resolve(_, _ string) ([]net.Addr, error) { return f.addrs, nil }

// Guarantees C10, C24.
func TestADialWithNoFallbackSharesTheEarlierOfItsLimitsAmongTheAddresses(t *testing.T) {
	onRealClock := func(_ *testkit.Sim, d time.Duration) (context.Context, context.CancelFunc) {
		return context.WithTimeout(t.Context(), d)
	}
	for name, tc := range map[string]struct {
		withTimeout    func(*testkit.Sim, time.Duration) (context.Context, context.CancelFunc)
		timeout, takes time.Duration
		want           error
	}{
		"the context's":         {(*testkit.Sim).WithTimeout, 10 * time.Second, 5 * time.Second, nil},
		"ConnectTimeout":        {(*testkit.Sim).WithTimeout, time.Hour, 5 * time.Minute, nil},
		"at least two seconds":  {(*testkit.Sim).WithTimeout, 3 * time.Second, 2 * time.Second, nil},
		"too little to share":   {(*testkit.Sim).WithTimeout, time.Second, time.Second, context.DeadlineExceeded},
		"not the other clock's": {onRealClock, time.Minute, 5 * time.Minute, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := testkit.New(t)
			client, start := silentThenLive(t, s), s.Now()
			ctx, cancel := tc.withTimeout(s, tc.timeout)
			defer cancel()
			_, err := testkit.Await(s, client.Dial(ctx, "tcp", "service:80", nil, loop.ConnConfig{ConnectTimeout: 10 * time.Minute, FallbackDelay: -1}))
			assert.ErrorIs(t, err, tc.want)
			assert.NotErrorIs(t, err, os.ErrDeadlineExceeded, "ConnectTimeout is not to blame")
			assert.Equal(t, tc.takes, s.Now().Sub(start))
		})
	}
}
