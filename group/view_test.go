package group_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/eddy/eddy/executor"
	"github.com/eddy/eddy/group"
	"github.com/eddy/eddy/internal/checks/testcert"
	"github.com/eddy/eddy/loop"
	"github.com/eddy/eddy/promise"
)

func ExampleServer_NetListener() {
	loops, err := group.NewLoops(2, loop.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ln, err := group.Server{Workers: loops}.NetListener("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "hello from net/http")
	})}
	go func() {
		log.Print(server.Serve(ln))        // It returns when the loops begin to shut down.
		server.SetKeepAlivesEnabled(false) // They wait for its connections.
	}()

	response, err := http.Get("http://" + ln.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	body, _ := io.ReadAll(response.Body)
	response.Body.Close()
	fmt.Println(string(body), loops.Shutdown(context.Background()))
	// Output: hello from net/http <nil>
}

func viewedServer(t *testing.T, s group.Server) (*group.Loops, net.Listener) {
	var err error
	s.Workers, err = group.NewLoops(2, loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Workers.Shutdown(context.Background())) })
	ln, err := s.NetListener("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return s.Workers, ln
}

func TestHTTPServeRunsOnTheViewWithTLSUntilShutdown(t *testing.T) {
	serverTLS, clientTLS := testcert.Pair(t)
	loops, ln := viewedServer(t, group.Server{Conn: loop.ConnConfig{TLS: serverTLS}, Handler: &loop.Handler{}})
	served := make(chan error, 1)
	go func() {
		served <- http.Serve(ln, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			if assert.NotNil(t, r.TLS) {
				assert.Equal(t, testcert.Name, r.TLS.ServerName)
			}
			_, _ = w.Write(body)
		}))
	}()

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: clientTLS}}
	defer client.CloseIdleConnections()
	for _, size := range []int{0, 1, 1 << 20} {
		sent := strings.Repeat("x", size)
		response, err := client.Post("https://"+ln.Addr().String(), "text/plain", strings.NewReader(sent))
		require.NoError(t, err)
		got, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Len(t, got, size)
	}
	assert.EqualValues(t, 1, loops.Stats().Accepted, "the connection is kept alive")

	terminated := loops.ShutdownGracefully(0, time.Hour)
	assert.ErrorIs(t, <-served, net.ErrClosed)
	assert.False(t, terminated.IsDone(), "only net/http knows whether its connection is idle")
	client.CloseIdleConnections()
	_, err := terminated.Await(t.Context())
	assert.NoError(t, err)
}

func TestClosingTheViewClosesConnectionsThatWereNotAccepted(t *testing.T) {
	loops, ln := viewedServer(t, group.Server{})
	// Guarantee P4.
	_, err := executor.Submit(loops, ln.Accept).Await(t.Context())
	require.ErrorIs(t, err, promise.ErrWouldBlock)

	c, err := loops.Dial(t.Context(), "tcp", ln.Addr().String(), nil, loop.ConnConfig{}).Await(t.Context())
	require.NoError(t, err)
	require.NoError(t, ln.Close())
	<-c.Closed().Done()
	_, err = ln.Accept()
	require.ErrorIs(t, err, net.ErrClosed)
	assert.ErrorIs(t, ln.Close(), net.ErrClosed)
}

func TestNetListenerRefusesCallbacksThatItWouldIgnore(t *testing.T) {
	_, err := group.Server{Handler: &loop.Handler{OnOpen: func(*loop.Conn) {}}}.NetListener("tcp", "127.0.0.1:0")
	require.ErrorContains(t, err, "Server.Handler")
	_, err = group.Server{}.NetListener("tcp", "127.0.0.1:0")
	assert.ErrorContains(t, err, "Server.Workers")
}
