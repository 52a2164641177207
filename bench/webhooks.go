//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eddy/eddy/bench/internal/child"
	"github.com/eddy/eddy/bench/internal/stats"
)

const (
	eddyWebhooks = "eddy webhooks"
	twin         = "plain Go"
)

func (h *harness) buildWebhooks(ctx context.Context) ([]string, error) {
	const example = "../examples/webhooks"
	overlay := filepath.Join(h.dir, "webhooks.json")
	added := fmt.Sprintf(`{"Replace": {"%[1]s/a_drive.go": "internal/twin/drive.go", "%[1]s/idle.go": "webhooks_idle.go.txt"}}`, example)
	if err := os.WriteFile(overlay, []byte(added), 0o600); err != nil {
		return nil, err
	}
	return h.build(ctx, "webhooks", "-overlay="+overlay, example)
}

// startService gives the program every CPU, which it shares with its load.
func (t trial) startService(ctx context.Context, idle string, args ...string) (*child.Process, error) {
	return child.Start(ctx, child.AnyCPU, slices.Concat([]string{"env", "BENCH_IDLE=" + idle, "BENCH_PROFILE=" + t.profile}, t.command, args)...)
}

func idleWebhooks(ctx context.Context, t trial) (stats.Sample, error) {
	p, err := t.startService(ctx, t.length.String())
	if err != nil {
		return nil, err
	}
	defer p.Kill()
	sample, err := p.Next()
	if err == nil && t.profile != "" {
		_, err = p.Finish()
	}
	return sample, err
}

// webhooks posts events for 100 customers from 32 clients, and is their receiver too.
func webhooks(ctx context.Context, t trial) (stats.Sample, error) {
	const clients, customers = 32, 100
	undelivered := make(chan struct{}, 256)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-undelivered }))
	defer receiver.Close()
	service, err := t.serve(func(_ int, host, port string) (*child.Process, error) {
		return t.startService(ctx, "", "-addr", net.JoinHostPort(host, port), "-target", receiver.URL)
	})
	if err != nil {
		return nil, err
	}
	defer service.Kill()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	produce := func(d time.Duration) (float64, error) {
		var sent atomic.Int64
		end := time.Now().Add(d)
		producers, ctx := errgroup.WithContext(ctx)
		for range clients {
			producers.Go(func() (err error) {
				for more := true; more && err == nil; more = time.Until(end) > 0 {
					select {
					case undelivered <- struct{}{}:
						err = post(ctx, client, fmt.Sprintf("http://%s/events/customer%d", service.address, sent.Add(1)%customers))
					case <-ctx.Done():
						err = ctx.Err()
					}
				}
				return err
			})
		}
		err := producers.Wait()
		for err == nil && len(undelivered) > 0 {
			time.Sleep(time.Millisecond)
			err = service.Err()
		}
		return float64(sent.Load()), err
	}
	_, warmErr := produce(t.length / 2)
	before, beforeErr := service.CPU()
	start := time.Now()
	n, err := produce(t.length)
	after, afterErr := service.CPU()
	if err := cmp.Or(service.Err(), warmErr, err, beforeErr, afterErr); err != nil {
		return nil, err
	}
	sample := served(n, time.Since(start), after-before)
	if t.profile != "" {
		_, err = service.Finish()
	}
	return sample, err
}

func post(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"paid":20}`))
	if err != nil {
		return err
	}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusAccepted {
		err = fmt.Errorf("an event got %s: %s", reply.Status, text)
	}
	return err
}
