// Retry makes an HTTP request with a time limit for each attempt, and one for them all.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/scheduled"
)

// A busyError is a reply that says when to come back.
type busyError struct{ wait time.Duration }

func (busyError) Error() string { return "the server is busy" }

// get must be called in a routine.
func get(ctx context.Context, e *executor.Executor, url string) (string, error) {
	ctx, cancel := scheduled.WithTimeout(ctx, e, time.Minute) // for all the attempts
	defer cancel()
	policy := scheduled.RetryConfig{Attempts: scheduled.Forever, Jitter: 0.5, RetryAfter: func(err error) time.Duration {
		busy, _ := errors.AsType[busyError](err)
		return busy.wait
	}}
	return scheduled.RetryFunc(ctx, e, policy, func(ctx context.Context) (string, error) {
		ctx, cancel := scheduled.WithTimeout(ctx, e, 10*time.Second) // for this attempt
		defer cancel()
		return executor.Go(ctx, e, func(ctx context.Context) (string, error) { return fetch(ctx, url) }).Await(ctx)
	})
}

// fetch is ordinary, blocking Go.
func fetch(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusServiceUnavailable {
		seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After")) // Zero asks for the usual back-off.
		return "", busyError{time.Duration(seconds) * time.Second}
	}
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}

func main() {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "hello at attempt ", requests.Load())
	}))
	defer server.Close()
	e, err := executor.New(executor.Config{})
	if err != nil {
		log.Print(err)
		return
	}
	defer e.ShutdownNow()
	page := executor.Async(context.Background(), e, func(ctx context.Context) (string, error) { return get(ctx, e, server.URL) })
	fmt.Println(page.Await(context.Background()))
}
