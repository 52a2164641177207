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
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/scheduled"
)

// A statusError is a reply that is no success. It may say when to come back.
type statusError struct {
	code int
	wait time.Duration
}

func (e statusError) Error() string { return fmt.Sprint("the server replied ", e.code) }

var policy = scheduled.RetryConfig{
	Attempts:   scheduled.Forever,
	MaxElapsed: time.Minute, // Give up at once if the server asks for longer than is left.
	Jitter:     0.5,
	Retryable: func(err error) bool {
		if status, replied := errors.AsType[statusError](err); replied {
			return status.code >= 500 || status.code == http.StatusTooManyRequests
		}
		_, panicked := errors.AsType[*promise.PanicError](err)
		return !panicked
	},
	RetryAfter: func(err error) time.Duration {
		status, _ := errors.AsType[statusError](err)
		return status.wait
	},
	OnRetry: func(attempt int, err error, wait time.Duration) {
		log.Printf("attempt %d: %v; trying again in %v", attempt, err, wait)
	},
}

// get must be called in a routine.
func get(ctx context.Context, e *executor.Executor, url string) (string, error) {
	ctx, cancel := scheduled.WithTimeout(ctx, e, policy.MaxElapsed) // for all the attempts
	defer cancel()
	return scheduled.RetryFunc(ctx, e, policy, func(ctx context.Context) (string, error) {
		ctx, cancel := scheduled.WithTimeout(ctx, e, 10*time.Second) // for this attempt
		defer cancel()
		return executor.Block(ctx, func(ctx context.Context) (string, error) { return fetch(ctx, url) })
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
	if reply.StatusCode < 200 || reply.StatusCode > 299 {
		seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After")) // Zero asks for the usual back-off.
		return "", statusError{reply.StatusCode, time.Duration(seconds) * time.Second}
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
	page := executor.Async(context.Background(), e, func(ctx context.Context) (string, error) { return get(ctx, e, server.URL) })
	fmt.Println(page.Await(context.Background()))
	if err := e.Shutdown(context.Background()); err != nil {
		log.Print(err)
	}
}
