package orders

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
	"github.com/eddy/eddy/testkit"
)

func orders(t testing.TB, s *testkit.Sim) {
	var charges atomic.Int32
	bank := func(host string) { // An ordinary net/http server. It boots again after each crash.
		ln, err := s.Host(host).Listen("tcp", ":80")
		require.NoError(t, err)
		charge := func(http.ResponseWriter, *http.Request) {
			s.Note("the bank makes charge %d", charges.Add(1))
			time.Sleep(time.Second)
		}
		s.Host(host).Go(func(context.Context) { _ = http.Serve(ln, http.HandlerFunc(charge)) })
	}
	shop := s.Loop("shop")
	client := &http.Client{Transport: &http.Transport{DialContext: shop.DialContext}, Timeout: 5 * time.Second}
	pay := func(context.Context) (int, error) {
		reply, err := client.Post("http://bank", "text/plain", nil)
		if err != nil {
			return 0, err
		}
		return reply.StatusCode, reply.Body.Close()
	}
	paid := executor.Async(t.Context(), shop, func(ctx context.Context) (int, error) {
		return scheduled.RetryFunc(ctx, shop, scheduled.RetryConfig{Attempts: scheduled.Forever},
			func(ctx context.Context) (int, error) { return executor.Block(ctx, pay) })
	})

	s.RunFaults(testkit.Faults{Hosts: []string{"bank"}, Boot: bank, Kinds: testkit.Crashes})
	_, err := testkit.Await(s, paid)
	require.NoError(t, err)
	if n := charges.Load(); n != 1 {
		t.Errorf("one order was charged %d times", n)
	}
}

const reported = `Faults and notes:
0s    test   the bank makes charge 1
10ms  fault  bank crashes: its power is cut
10ms  fault  bank boots
5.1s  test   the bank makes charge 2

one order was charged 2 times
`

func TestTheSecondChargeIsFound(t *testing.T) {
	failure := testkit.Find(t, testkit.Config{Bubble: true}, orders)
	require.NotNil(t, failure)
	for line := range strings.Lines(reported) {
		assert.Contains(t, failure.String(), strings.TrimSpace(line))
	}
}
