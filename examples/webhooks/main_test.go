package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/executor"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

func request(t *testing.T, url, body string) (status int, text string) {
	reply, err := http.Post(url, "application/json", strings.NewReader(body))
	require.NoError(t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return reply.StatusCode, strings.TrimSpace(string(data))
}

// receiver tells of each request, and never answers one for the customer "stuck".
func receiver(t *testing.T) (url string, arrived <-chan string) {
	requests := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		requests <- r.URL.Path + " " + r.Header.Get("Webhook-Id") + " " + string(body)
		if r.URL.Path == "/stuck" {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestASignalDeliversOneEventAndHandsBackTheOthers(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		target, arrived := receiver(t)
		p := servetest.Start(t, "-addr", servetest.AnyPort, "-target", target, "-at-once", "1", "-timeout", "1h", "-grace", "1ms")
		post := func(path, body string) string {
			status, id := request(t, "http://"+p.Addr+"/events/"+path, body)
			require.Equal(t, http.StatusAccepted, status)
			return id
		}
		first := post("ann", "1")
		assert.Equal(t, "/ann "+first+" 1", <-arrived)
		second, third := post("stuck", "2"), post("stuck?priority=3", "3")
		assert.Equal(t, "/stuck "+second+" 2", <-arrived) // It has the only slot, so the first is done.
		p.Signal(sig)
		p.Wait()

		log := parse(t, p.Output())
		require.Len(t, log, 3)
		assert.Equal(t, outcome{event: event{ID: first, Customer: "ann"}, Delivered: true}, log[0])
		for i, want := range []event{{second, "stuck", 0, "2"}, {third, "stuck", 3, "3"}} {
			assert.Equal(t, want, log[i+1].event)
			assert.Contains(t, log[i+1].HandedBack, errStopping.Error())
		}
	})
}

func TestARequestThatIsRefusedIsToldWhy(t *testing.T) {
	e, err := executor.New(executor.Config{})
	require.NoError(t, err)
	var out strings.Builder
	never := func(ctx context.Context, _ event) error { <-ctx.Done(); return ctx.Err() }
	s, err := newService(e, config{accepted: 1, atOnce: 1, attempts: 1, timeout: time.Hour, grace: time.Millisecond}, never, &out)
	require.NoError(t, err)
	server := httptest.NewServer(handler(s.accept))
	defer server.Close()
	expect := func(path, body string, status int, why string) {
		got, text := request(t, server.URL+"/events/"+path, body)
		assert.Equal(t, status, got, path)
		assert.Contains(t, text, why)
	}

	expect("a%2Fb", "1", http.StatusBadRequest, `the customer "a/b"`)
	expect("ann?priority=high", "1", http.StatusBadRequest, `the priority "high"`)
	expect("ann?priority=10", "1", http.StatusBadRequest, `the priority "10"`)
	expect("ann", "{", http.StatusBadRequest, "not JSON")
	expect("ann", "\"\xff\"", http.StatusBadRequest, "UTF-8")
	expect("ann", strings.Repeat("1", maxBody+1), http.StatusRequestEntityTooLarge, "65536")
	expect("ann", strings.Repeat("1", maxBody), http.StatusAccepted, "")
	expect("bob", "1", http.StatusServiceUnavailable, errFull.Error())
	_, err = s.stop().Await(t.Context())
	require.NoError(t, err)
	expect("bob", "1", http.StatusServiceUnavailable, "shut")
	assert.Len(t, parse(t, out.String()), 1)
}

func TestAStatusSaysWhetherToTryAgain(t *testing.T) {
	statuses := make(chan int, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(<-statuses)
	}))
	defer server.Close()
	send, err := postTo(server.URL, http.DefaultTransport)
	require.NoError(t, err)
	answered := func(status int) error {
		statuses <- status
		return send(t.Context(), named("a1", 0))
	}
	assert.NoError(t, answered(http.StatusNoContent))
	assert.EqualError(t, answered(http.StatusInternalServerError), "status 500")
	assert.EqualError(t, answered(http.StatusTooManyRequests), "status 429")
	assert.ErrorIs(t, answered(http.StatusNotFound), errRefused)
	assert.ErrorIs(t, answered(http.StatusFound), errRefused)
}

func TestABadFlagIsNamed(t *testing.T) {
	target, _ := receiver(t)
	servetest.Fails(t, `-target "" is not`)
	servetest.Fails(t, "-at-once 0", "-target", target, "-at-once", "0")
	servetest.Fails(t, "-grace -1s", "-target", target, "-grace", "-1s")
}
