package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/examples/internal/servetest"
	"github.com/eddy/eddy/loop"
)

func TestMain(m *testing.M) { servetest.Main(m, main) }

// A site is a fresh book on loopback, and a client of package net/http.
type site struct {
	t      *testing.T
	loop   *loop.Loop
	addr   string
	client *http.Client
}

func newSite(t *testing.T) site {
	l := servetest.Loops(t, 1).At(0)
	ln, err := listen(l, servetest.AnyPort, new(book).handle)
	require.NoError(t, err)
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{ExpectContinueTimeout: time.Hour}}
	t.Cleanup(client.CloseIdleConnections)
	return site{t, l, ln.Addr().String(), client}
}

// do returns the status code, a space and the body. Any goroutine may call it.
func (s site) do(method, path string, body io.Reader, header http.Header) string {
	req, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, body)
	if !assert.NoError(s.t, err) {
		return ""
	}
	req.Header = header
	resp, err := s.client.Do(req)
	if !assert.NoError(s.t, err) {
		return ""
	}
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	assert.NoError(s.t, err)
	return fmt.Sprintf("%d %s", resp.StatusCode, got)
}

// chunked hides the length of s from the client.
func chunked(s string) io.Reader { return io.MultiReader(strings.NewReader(s)) }

func TestOneConnectionCarriesEveryKindOfRequest(t *testing.T) {
	s := newSite(t)
	assert.Equal(t, "200 ", s.do("GET", "/", nil, nil))
	assert.Equal(t, "200 you are guest 1\n", s.do("POST", "/", strings.NewReader("ann"), nil))
	assert.Equal(t, "200 you are guest 2\n", s.do("POST", "/", chunked("bob"), nil))
	assert.Equal(t, "200 you are guest 3\n", s.do("POST", "/", strings.NewReader("cy"), http.Header{"Expect": {"100-continue"}}))
	assert.Equal(t, "200 ", s.do("HEAD", "/", nil, nil))
	assert.Equal(t, "404 Not Found\n", s.do("POST", "/other", strings.NewReader("unread"), nil))
	assert.Equal(t, "405 Method Not Allowed\n", s.do("DELETE", "/", nil, nil))
	assert.Equal(t, "200 1: \"ann\"\n2: \"bob\"\n3: \"cy\"\n", s.do("GET", "/", nil, nil))
	assert.EqualValues(t, 1, s.loop.Stats().Accepted)
}

// Guarantee R1.
func TestManyClientsShareTheBookWithNoLock(t *testing.T) {
	s := newSite(t)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range 25 {
				s.do("POST", "/", strings.NewReader("hi"), nil)
			}
		})
	}
	clients.Wait()
	want := "200 "
	for i := 200 - maxEntries + 1; i <= 200; i++ {
		want += fmt.Sprintf("%d: \"hi\"\n", i)
	}
	assert.Equal(t, want, s.do("GET", "/", nil, nil))
}

func TestABodyMayReachItsLimitAndNotPassIt(t *testing.T) {
	s, full := newSite(t), strings.Repeat("x", maxBody)
	assert.Equal(t, "200 you are guest 1\n", s.do("POST", "/", strings.NewReader(full), nil))
	assert.Equal(t, "200 you are guest 2\n", s.do("POST", "/", chunked(full), nil))
	assert.Equal(t, "413 Request Entity Too Large\n", s.do("POST", "/", chunked(full+"x"), nil))
}

func TestTheLastResponseSaysThatTheConnectionCloses(t *testing.T) {
	const get = "GET / HTTP/1.1\r\nHost: h\r\n"
	s := newSite(t)
	for name, c := range map[string]struct{ request, status string }{
		"asked to":          {get + "Connection: close\r\n\r\n", "200"},
		"HTTP/1.0":          {"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", "200"},
		"not HTTP":          {"hello\r\n\r\n", "400"},
		"no host":           {"GET / HTTP/1.1\r\n\r\n", "400"},
		"a space in a name": {get + "Content-Length : 1\r\n\r\n", "400"},
		"a bad chunk":       {get + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", "400"},
		"a long body":       {get + fmt.Sprintf("Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", maxBody+1), "413"},
		"a long header":     {get + "Cookie: " + strings.Repeat("x", maxHeader) + "\r\n\r\n", "431"},
		"HTTP/2":            {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "505"},
	} {
		t.Run(name, func(t *testing.T) {
			client := servetest.Dial(t, s.addr)
			client.Send(c.request)
			client.Expect("HTTP/1.1 " + c.status)
			assert.Contains(t, client.Rest(), "\r\nConnection: close\r\n")
		})
	}
}

// Guarantees R4, S8.
func TestASignalLetsARequestFinishAndClosesAnIdleConnection(t *testing.T) {
	servetest.EachSignal(t, func(t *testing.T, sig os.Signal) {
		program := servetest.Start(t, "-addr", servetest.AnyPort)
		idle, busy := servetest.Dial(t, program.Addr), servetest.Dial(t, program.Addr)
		idle.Send("HEAD / HTTP/1.1\r\nHost: h\r\n\r\n")
		idle.Expect("HTTP/1.1 200 OK")
		busy.Send("POST / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\n")
		busy.Expect("HTTP/1.1 100 Continue\r\n\r\n")

		program.Signal(sig)
		busy.Send("ann")
		assert.Contains(t, busy.Rest(), "you are guest 1\n")
		assert.True(t, strings.HasSuffix(idle.Rest(), "\r\n\r\n"))
		program.Wait()
	})
}

func TestABadFlagIsNamed(t *testing.T) {
	servetest.Fails(t, "missing port", "-addr", "127.0.0.1")
}
