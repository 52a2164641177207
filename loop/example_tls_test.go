package loop_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"os"

	"github.com/eddy/eddy/loop"
)

func ExampleConn_StartTLS() {
	server := httptest.NewTLSServer(nil) // It has a certificate, and a client that trusts it.
	defer server.Close()
	trusting := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "example.com"}
	trusting.RootCAs.AddCert(server.Certificate())

	l, err := loop.New(loop.Config{})
	check(err)
	ln, err := l.Listen("tcp", "127.0.0.1:0", &loop.Handler{OnData: loop.Lines(1024, func(c *loop.Conn, line []byte) {
		if string(line) == "STARTTLS" {
			_, _ = c.WriteString("go ahead\n") // This goes out in the clear.
			c.StartTLS(server.TLS)
			_, _ = c.WriteString("a secret\n") // This waits for the handshake.
			_ = c.Close()
		}
	})}, loop.ConnConfig{})
	check(err)

	nc, err := net.Dial("tcp", ln.Addr().String())
	check(err)
	_, err = io.WriteString(nc, "STARTTLS\n")
	check(err)
	_, err = io.CopyN(os.Stdout, nc, int64(len("go ahead\n")))
	check(err)
	_, err = io.Copy(os.Stdout, tls.Client(nc, trusting))
	check(errors.Join(err, nc.Close(), l.Shutdown(context.Background())))
	// Output:
	// go ahead
	// a secret
}
