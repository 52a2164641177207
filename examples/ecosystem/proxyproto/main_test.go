package main

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/pires/go-proxyproto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/eddy/eddy/loop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start returns a function that connects to a new server.
func start(t *testing.T, wrap func(*net.TCPListener) net.Listener) (dial func() *net.TCPConn) {
	l, err := loop.New(loop.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Shutdown(context.Background())) })
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	require.NoError(t, listen(l, wrap(tcp)))
	return func() *net.TCPConn {
		nc, err := net.DialTCP("tcp", nil, tcp.Addr().(*net.TCPAddr))
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, nc.Close()) })
		require.NoError(t, nc.SetDeadline(time.Now().Add(20*time.Second)))
		return nc
	}
}

func ask(t *testing.T, nc *net.TCPConn, request string) (reply string) {
	_, err := io.WriteString(nc, request)
	require.NoError(t, err)
	_ = nc.CloseWrite()      // A client that is refused may have been reset already.
	got, _ := io.ReadAll(nc) // Likewise.
	return string(got)
}

func ours(tcp *net.TCPListener) net.Listener { return balanced{tcp} }

// Guarantee C15.
func TestAClientIsKnownByItsHeaderAndASilentOneHoldsUpNobody(t *testing.T) {
	library := func(tcp *net.TCPListener) net.Listener {
		return &proxyproto.Listener{Listener: tcp, ReadHeaderTimeout: time.Hour}
	}
	for _, wrap := range []func(*net.TCPListener) net.Listener{ours, library} {
		dial := start(t, wrap)
		silent := dial()
		assert.Equal(t, "192.0.2.7:4000: hello\n", ask(t, dial(), "PROXY TCP4 192.0.2.7 192.0.2.1 4000 80\r\nhello\n"))
		assert.Equal(t, "192.0.2.8:4001: at last\n", ask(t, silent, "PROXY TCP4 192.0.2.8 192.0.2.1 4001 80\r\nat last\n"))
	}
}

func TestAClientWithNoHeaderIsNotServed(t *testing.T) {
	assert.Empty(t, ask(t, start(t, ours)(), "hello, with no header\n"))
}
