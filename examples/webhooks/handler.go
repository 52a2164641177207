package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/eddy/eddy/promise"
)

const maxBody = 64 << 10

var customerName = regexp.MustCompile(`^[\w-]{1,64}$`)

func handler(accept func(event) *promise.Future[struct{}]) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /events/{customer}", func(w http.ResponseWriter, r *http.Request) {
		ev, err := readEvent(w, r)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, fmt.Sprintf("the body is over %d bytes", maxBody), http.StatusRequestEntityTooLarge)
			return
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// Under the request's context, this could report a failure for an event that is then accepted.
		if _, err := accept(ev).Await(context.Background()); err != nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintln(w, ev.ID)
	})
	return mux
}

func readEvent(w http.ResponseWriter, r *http.Request) (event, error) {
	customer := r.PathValue("customer")
	if !customerName.MatchString(customer) {
		return event{}, fmt.Errorf("the customer %q is not 1 to 64 ASCII letters, digits, - or _", customer)
	}
	text := cmp.Or(r.URL.Query().Get("priority"), "0")
	priority, err := strconv.Atoi(text)
	if err != nil || priority < 0 || priority > 9 {
		return event{}, fmt.Errorf("the priority %q is not a number from 0 to 9", text)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return event{}, fmt.Errorf("reading the body: %w", err)
	}
	if !json.Valid(body) || !utf8.Valid(body) {
		return event{}, errors.New("the body is not JSON in UTF-8")
	}
	return event{ID: rand.Text(), Customer: customer, Priority: priority, Body: string(body)}, nil
}
