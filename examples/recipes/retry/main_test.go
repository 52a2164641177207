package main

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/testkit"
)

func Example() {
	main()
	// Output:
	// hello at attempt 3 <nil>
}

type transport func(*http.Request) (*http.Response, error)

func (fn transport) RoundTrip(r *http.Request) (*http.Response, error) { return fn(r) }

func TestRetryAfterAndBothLimitsAreKept(t *testing.T) {
	s := testkit.New(t)
	e, start := s.Executor("client"), s.Now()
	var attempts []time.Duration
	defer func() { http.DefaultClient.Transport = nil }()
	http.DefaultClient.Transport = transport(func(r *http.Request) (*http.Response, error) {
		if attempts = append(attempts, s.Now().Sub(start)); len(attempts) == 1 {
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"45"}}, Body: http.NoBody}, nil
		}
		return nil, executor.WaitDone(r.Context())
	})
	_, err := testkit.Await(s, executor.Async(t.Context(), e, func(ctx context.Context) (string, error) { return get(ctx, e, "http://localhost") }))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, time.Minute, s.Now().Sub(start))
	require.Len(t, attempts, 3)
	assert.GreaterOrEqual(t, attempts[1], 45*time.Second)
	assert.InDelta(t, 10*time.Second, attempts[2]-attempts[1], float64(200*time.Millisecond))
}

func TestAnErrorPageIsNoSuccessAndOnlySomeAreTriedAgain(t *testing.T) {
	for code, c := range map[int]struct {
		retryAfter string
		again      bool
	}{
		http.StatusInternalServerError: {"", true},
		http.StatusTooManyRequests:     {"1", true},
		http.StatusNotFound:            {"", false},
		http.StatusServiceUnavailable:  {"3600", false},
	} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			s := testkit.New(t)
			e, start, attempts := s.Executor("client"), s.Now(), 0
			defer func() { http.DefaultClient.Transport = nil }()
			http.DefaultClient.Transport = transport(func(*http.Request) (*http.Response, error) {
				attempts++
				return &http.Response{StatusCode: code, Header: http.Header{"Retry-After": {c.retryAfter}}, Body: http.NoBody}, nil
			})
			_, err := testkit.Await(s, executor.Async(t.Context(), e, func(ctx context.Context) (string, error) { return get(ctx, e, "http://localhost") }))
			var status statusError
			require.ErrorAs(t, err, &status)
			assert.Equal(t, code, status.code)
			assert.Equal(t, c.again, attempts > 1)
			assert.Equal(t, c.again, s.Now().After(start))
		})
	}
}
