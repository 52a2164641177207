//go:build linux

// Twin is examples/webhooks in plain Go, with its default limits and its log.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

const maxBody = 64 << 10

func main() {
	cfg := config{accepted: 1000, atOnce: 16, attempts: 5, timeout: 10 * time.Second, grace: 10 * time.Second}
	addr := flag.String("addr", "localhost:8080", "address to listen on")
	target := flag.String("target", "", "URL under which each customer has a path")
	flag.Parse()
	base, err := url.Parse(*target)
	if err != nil {
		log.Fatal(err)
	}
	s := newService(cfg, poster{base, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: cfg.atOnce}}}.send, os.Stdout)
	mux := http.NewServeMux()
	mux.Handle("POST /events/{customer}", s)
	server := &http.Server{Addr: *addr, Handler: mux, ReadTimeout: 10 * time.Second, MaxHeaderBytes: 8 << 10}
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	go func() {
		defer stop()
		log.Print(server.ListenAndServe())
	}()
	<-signaled.Done()
	if err := errors.Join(s.stop(), server.Shutdown(context.Background())); err != nil {
		log.Fatal(err)
	}
}

var customerName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	customer := r.PathValue("customer")
	priority, badPriority := strconv.Atoi(cmp.Or(r.URL.Query().Get("priority"), "0"))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if !customerName.MatchString(customer) || badPriority != nil || priority < 0 || priority >= priorities || err != nil ||
		!json.Valid(body) || !utf8.Valid(body) {
		http.Error(w, "bad event", http.StatusBadRequest)
		return
	}
	ev := event{ID: rand.Text(), Customer: customer, Priority: priority, Body: string(body)}
	if err := s.accept(ev); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusAccepted)
	fmt.Fprintln(w, ev.ID)
}

type poster struct {
	base   *url.URL
	client *http.Client
}

func (p poster) send(ctx context.Context, ev event) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, p.base.JoinPath(ev.Customer).String(), strings.NewReader(ev.Body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Webhook-Id", ev.ID)
	reply, err := p.client.Do(r)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, io.LimitReader(reply.Body, maxBody))
	if reply.StatusCode/100 != 2 {
		err = fmt.Errorf("status %d", reply.StatusCode)
	}
	return errors.Join(err, reply.Body.Close())
}

// startIdle is what drive.go needs of either program.
func startIdle(cfg config, out io.Writer) (accept func(event) error) {
	return newService(cfg, func(context.Context, event) error { return nil }, out).accept
}
