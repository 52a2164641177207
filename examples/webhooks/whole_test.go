package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/promise"
	"github.com/eddy/eddy/testkit"
)

var whole = testkit.Config{Bubble: true, Races: true, Runs: 100}

// Guarantee D7.
func TestEveryAcceptedEventIsDeliveredOnceOrHandedBackWhateverFails(t *testing.T) {
	testkit.Explore(t, whole, system(bug{}))
}

// A bug replaces a part of the program.
type bug struct {
	send   func(sender) sender
	accept func(*testkit.Sim, *service) func(event) *promise.Future[struct{}]
}

// system returns the body of a test of the whole program, between a producer and a receiver that are ordinary Go.
func system(planted bug) func(testing.TB, *testkit.Sim) {
	return func(t testing.TB, s *testkit.Sim) {
		var out strings.Builder
		var accepted []string
		var exit error
		stored := &inbox{ids: map[string]bool{}, bodies: map[string]int{}}
		signaled, signal := context.WithCancel(t.Context())
		defer signal()
		_, err := s.Executor("operator").Schedule(time.Duration(s.Choose(12))*time.Second, signal)
		require.NoError(t, err)

		var running sync.WaitGroup
		running.Add(2)
		boot := func(name string) {
			switch h := s.Host(name); name {
			case "receiver":
				ln, err := h.Listen("tcp", ":80")
				require.NoError(t, err)
				h.Go(func(context.Context) { _ = (&http.Server{Handler: stored, ReadTimeout: time.Minute}).Serve(ln) })
			case "webhooks":
				start := bootService(t, s, h, planted, &out)
				h.Go(func(context.Context) { defer running.Done(); exit = start(signaled) })
			case "producer":
				h.Go(func(ctx context.Context) { defer running.Done(); accepted = produce(ctx, t, h) })
			}
		}
		s.RunFaults(testkit.Faults{
			Hosts: []string{"receiver", "webhooks", "producer"}, Boot: boot,
			Kinds: testkit.Pauses | testkit.Partitions | testkit.HeldTraffic | testkit.Resets | testkit.SlowLinks, // It keeps events in memory.
		})
		running.Wait()
		s.RunUntilIdle()

		require.NoError(t, exit)
		logged := map[string]outcome{}
		for _, o := range parse(t, out.String()) {
			require.NotContains(t, logged, o.ID, "an event has two lines")
			logged[o.ID] = o
			s.Sometimes("an event is delivered", o.Delivered)
			s.Sometimes("an event is handed back", !o.Delivered)
		}
		for body, times := range stored.bodies {
			require.Equal(t, 1, times, "event %s was delivered twice", body)
		}
		for _, id := range accepted {
			require.Contains(t, logged, id, "an accepted event is lost")
			require.True(t, !logged[id].Delivered || stored.ids[id] || planted.send != nil, "an event is logged as delivered, and is not")
		}
		s.Sometimes("a retry brings an event again", stored.repeats > 0)
	}
}

func bootService(t testing.TB, s *testkit.Sim, h *testkit.Host, planted bug, out io.Writer) (start func(context.Context) error) {
	send, err := postTo("http://receiver", &http.Transport{DialContext: h.DialContext})
	require.NoError(t, err)
	if planted.send != nil {
		send = planted.send(send)
	}
	svc, err := newService(s.Executor("webhooks"), config{accepted: 6, atOnce: 2, attempts: 3, timeout: time.Second, grace: time.Second}, send, out)
	require.NoError(t, err)
	accept := svc.accept
	if planted.accept != nil {
		accept = planted.accept(s, svc)
	}
	ln, err := h.Listen("tcp", ":80")
	require.NoError(t, err)
	return func(ctx context.Context) error { return serve(ctx, svc, ln, handler(accept)) }
}

// produce posts an event each second, and returns the IDs of those that were accepted.
func produce(ctx context.Context, t testing.TB, h *testkit.Host) (accepted []string) {
	client := &http.Client{Transport: &http.Transport{DialContext: h.DialContext}, Timeout: time.Second}
	each := time.NewTicker(time.Second)
	defer each.Stop()
	for n := range 10 {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprint("http://webhooks/events/customer", n%3), strings.NewReader(fmt.Sprint(n)))
		require.NoError(t, err)
		if reply, err := client.Do(request); err == nil {
			if id, err := io.ReadAll(reply.Body); err == nil && reply.StatusCode == http.StatusAccepted {
				accepted = append(accepted, strings.TrimSpace(string(id)))
			}
			_ = reply.Body.Close()
		}
		<-each.C
	}
	return accepted
}

// An inbox is a receiver that ignores a Webhook-Id that it has seen.
type inbox struct {
	mu      sync.Mutex
	ids     map[string]bool
	bodies  map[string]int
	repeats int
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	in.mu.Lock()
	defer in.mu.Unlock()
	switch id := r.Header.Get("Webhook-Id"); {
	case err != nil:
		w.WriteHeader(http.StatusRequestTimeout)
	case in.ids[id]:
		in.repeats++
	default:
		in.ids[id] = true
		in.bodies[string(body)]++
	}
}

func TestPlantedBugsAreFound(t *testing.T) {
	for symptom, planted := range map[string]bug{
		"delivered twice": {send: func(send sender) sender {
			return func(ctx context.Context, ev event) error {
				ev.ID = rand.Text() // for each attempt
				return send(ctx, ev)
			}
		}},
		"an accepted event is lost": {accept: func(_ *testkit.Sim, s *service) func(event) *promise.Future[struct{}] {
			return func(ev event) *promise.Future[struct{}] {
				if s.e.State() >= executor.ShuttingDown {
					return promise.Rejected[struct{}](nil, errStopping)
				}
				return promise.Recover(s.accept(ev), func(err error) (struct{}, error) {
					if err == errStopping { //nolint:errorlint // "It was running a moment ago."
						err = nil
					}
					return struct{}{}, err
				})
			}
		}},
	} {
		t.Run(symptom, func(t *testing.T) {
			cfg := whole
			cfg.Runs, cfg.ShrinkRuns = 1000, 40
			if testing.Short() {
				t.Skip("it takes long under the race detector")
			}
			found := testkit.Find(t, cfg, system(planted))
			require.NotNil(t, found)
			require.Contains(t, found.Log, symptom)
			t.Logf("found in run %d\n%s", found.Run, found)
		})
	}
}
