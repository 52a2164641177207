package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// postTo returns a sender that posts each event to its customer's path under target. It is ordinary, blocking Go.
func postTo(target string, transport http.RoundTripper) (sender, error) {
	base, err := url.Parse(target)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("-target %q is not an http or https URL", target)
	}
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return func(ctx context.Context, ev event) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(ev.Customer).String(), strings.NewReader(ev.Body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Webhook-Id", ev.ID)
		reply, err := client.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		_, _ = io.CopyN(io.Discard, reply.Body, maxBody) // only so that the connection can be used again
		switch status := reply.StatusCode; {
		case status/100 == 2:
			return nil
		case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
			return fmt.Errorf("status %d", status)
		default:
			return fmt.Errorf("%w: status %d", errRefused, status)
		}
	}, nil
}
