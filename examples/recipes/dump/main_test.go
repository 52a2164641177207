package main

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

func TestADumpIsServedBesideTheProfiles(t *testing.T) {
	addr := servetest.Start(t).Addr
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for path, want := range map[string]string{"/debug/eddy": `executor "api-0": Running`, "/debug/pprof/": "goroutine"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+path, nil)
		require.NoError(t, err)
		response, err := client.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, string(body), want)
	}
}
