package loop_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/testkit"
)

// Guarantees C10, C24.
func TestADialsErrorNamesEveryAddressWithItsCause(t *testing.T) {
	const silent, refusing, alsoRefusing, plain = "10.1.1.1", "10.1.1.2", "10.1.1.3", "10.1.1.4"
	_, clientTLS := testcert.Pair(t)
	for name, tc := range map[string]struct {
		tried    []string
		cfg      loop.ConnConfig
		patience time.Duration
		text     string
		matches  []error
		timeout  bool
	}{
		"all refuse": {
			[]string{refusing, alsoRefusing}, loop.ConnConfig{}, time.Hour,
			`^dial .*1\.2:80: .*refused; dial .*1\.3:80: .*refused$`, []error{syscall.ECONNREFUSED}, false,
		},
		"ConnectTimeout": {
			[]string{silent, refusing}, loop.ConnConfig{}, time.Hour,
			`^dial .*1\.1:80: .*ConnectTimeout of 30s passed; dial .*1\.2:80: .*refused$`, []error{os.ErrDeadlineExceeded, syscall.ECONNREFUSED}, true,
		},
		"one at a time": {
			[]string{silent, refusing}, loop.ConnConfig{FallbackDelay: -1}, time.Hour,
			`^dial .*1\.1:80: .*timeout.*; dial .*1\.2:80: .*refused$`, []error{os.ErrDeadlineExceeded, syscall.ECONNREFUSED}, true,
		},
		"the context's deadline": {
			[]string{refusing, silent}, loop.ConnConfig{}, time.Second,
			`^dial .*1\.2:80: .*refused; dial .*1\.1:80: context deadline exceeded$`, []error{context.DeadlineExceeded, syscall.ECONNREFUSED}, true,
		},
		"the winner's handshake": {
			[]string{silent, plain}, loop.ConnConfig{TLS: clientTLS}, time.Hour,
			`^handshake .*1\.4:80: .*; dial .*1\.1:80: another address answered first$`, nil, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := testkit.New(t)
			client := s.Loop("client")
			var addrs hosts
			for _, host := range tc.tried {
				addrs = append(addrs, netip.MustParseAddr(host))
				if l := s.Loop(host); host == plain {
					require.NoError(t, errOf(l.Listen("tcp", ":80", &loop.Handler{OnOpen: func(c *loop.Conn) { _ = c.Close() }}, loop.ConnConfig{})))
				} else if host == silent {
					s.Partition("client", silent)
				}
			}
			ctx, cancel := s.WithTimeout(tc.patience)
			defer cancel()
			tc.cfg.Resolver = addrs
			_, err := testkit.Await(s, client.Dial(ctx, "tcp", "service:80", nil, tc.cfg))
			opErr, ok := errors.AsType[*net.OpError](err)
			require.True(t, ok, err)
			assert.Same(t, opErr, err)
			assert.Regexp(t, tc.text, err.Error())
			assert.Equal(t, tc.timeout, opErr.Timeout())
			assert.NotErrorIs(t, err, context.Canceled, "or Retry would give up")
			for _, cause := range tc.matches {
				assert.ErrorIs(t, err, cause)
			}
			s.RunUntilIdle()
			assert.Zero(t, client.Stats().Channels)
		})
	}
}

// Guarantees C24, S9.
func TestADialThatAShutdownEndsNamesTheAddressesUnderWay(t *testing.T) {
	s := testkit.New(t)
	client := s.Loop("client")
	var addrs hosts
	for _, host := range []string{"10.1.1.1", "10.1.1.2"} {
		addrs = append(addrs, netip.MustParseAddr(host))
		s.Loop(host)
		s.Partition("client", host)
	}
	dial := client.Dial(t.Context(), "tcp", "service:80", nil, loop.ConnConfig{Resolver: addrs})
	s.Advance(time.Second)
	client.ShutdownGracefully(0, time.Minute)
	_, err := testkit.Await(s, dial)
	assert.ErrorIs(t, err, executor.ErrShutdown)
	assert.ErrorContains(t, err, "10.1.1.1:80")
	assert.ErrorContains(t, err, "10.1.1.2:80")
}
